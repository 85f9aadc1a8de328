"""Makes a finding out of units that were picked, by a model or by rank."""

import hashlib
from collections.abc import Mapping, Sequence

from citewell import v1 as pb
from citewell._reports.evidence import copy_group, distinct_quotes

from .units import Reading, Unit

Picked = tuple[Reading, Unit]


def quotes_of(picked: Sequence[Picked]) -> list[pb.Quote]:
    """The units' quotes, each after the term or the table header that it needs to be understood."""
    needed = (quote for reading, unit in picked for quote in (reading.term, unit.table_header, unit.quote) if quote)
    return distinct_quotes(needed)


def make_finding(
    part: pb.SubQuestion,
    picked: Sequence[Picked],
    sources: Mapping[str, pb.Source],
    *,
    relevance: float,
    agreeing: Sequence[pb.Quote] = (),
    contradicting: Sequence[pb.Quote] = (),
) -> pb.Finding:
    quotes = quotes_of(picked)
    places = " ".join(f"{quote.source_id}:{quote.start}:{quote.end}" for quote in quotes)
    own_sources = {quote.source_id for quote in quotes}
    agreeing = [quote for quote in agreeing if quote.source_id not in own_sources]
    # A claim that is pieced together from several sources is given by none of them alone.
    voices = {copy_group(sources[quote.source_id]) for quote in (quotes[0], *agreeing)}
    return pb.Finding(
        id=hashlib.sha256(places.encode()).hexdigest()[:16],
        sub_question_id=part.id,
        claim=" ".join(unit.text for _, unit in picked if unit.is_prose) or picked[0][0].topic,
        quotes=quotes,
        agreeing=agreeing,
        contradicting=contradicting,
        relevance=round(min(1.0, relevance), 4),
        independent_sources=len(voices),
        topic=picked[0][0].topic,
    )
