"""Orders a part's passages for a language model, which has room for only the first few."""

from statistics import fmean

from citewell import v1 as pb
from citewell._text.terms import terms

from ..brief import Brief
from ..keywords import Keywords
from ..units import WORTH_OF_HISTORY, Reading

_NOT_PROSE = (pb.BLOCK_KIND_TERM, pb.BLOCK_KIND_CODE)


def shortlist(brief: Brief) -> list[Reading]:
    """Search's order and that of their paragraphs' match, fused: each finds what the other misses.

    Ranking every sentence, as the local reader does, costs eight times as much and finds no more.
    """
    wanted = [Keywords(f"{wording} {brief.part.question}", brief.statistics) for wording in brief.wordings]
    by_match = sorted(brief.readings, key=lambda reading: -_match(reading, wanted, brief.part.angle))
    place = {reading: number for number, reading in enumerate(by_match)}
    return sorted(brief.readings, key=lambda reading: -1 / (5 + reading.rank) - 1 / (5 + place[reading]))


def _match(reading: Reading, wanted: list[Keywords], angle: pb.Angle.ValueType) -> float:
    """The best paragraph counts as much as all of them."""
    blocks = [block for block in reading.passage.blocks if block.kind not in _NOT_PROSE]
    paragraphs = [set(terms(reading.text_of(block), characters=True)) for block in blocks] or [set()]
    path = " ".join([reading.title, *reading.headings, reading.passage.term.text.partition("(")[0]])
    around = [(0.9, set(terms(path, characters=True))), (0.5, set().union(*paragraphs))]
    matches = [max(keywords.match([(1.0, own), *around]) for keywords in wanted) ** 2 for own in paragraphs]
    is_stale = angle != pb.ANGLE_LATEST and reading.is_history
    return (max(matches) + fmean(matches)) * (WORTH_OF_HISTORY if is_stale else 1)
