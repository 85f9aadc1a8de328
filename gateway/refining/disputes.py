"""Quotes the other side of a point, after the paragraph that makes it."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._text.phrases import Phrases
from citewell._text.terms import terms
from citewell.errors import one_line

from ..writing.checked import NOTE, Checked
from ..writing.quoting import quoted
from .parts import Line, Part, end_of_block, lines_in, new_line, place_of

_LONGEST_REMINDER = 80


def add_dispute(parts: list[Part], index: int, text: str, against: Sequence[pb.Quote], say: Phrases) -> None:
    """`text` is that of the sentence at `index`. A dispute that the report has already is not repeated."""
    note = say("refine.disputed", text=one_line(text, _LONGEST_REMINDER))
    if not any(line.sentence.text == note for line in lines_in(parts)):
        at = end_of_block(parts, index)
        parts[at:at] = [new_line(Checked(pb.Draft(text=note), NOTE)), *(new_line(quoted(quote)) for quote in against)]


def with_disputes(parts: Sequence[Part], findings: Sequence[pb.Finding], say: Phrases) -> list[Part]:
    """New text never gives one side alone of what the research found to be disputed."""
    result = list(parts)
    for finding in findings:
        cited = {place_of(citation) for line in lines_in(result) for citation in line.citations}
        if not (against := [quote for quote in finding.contradicting if place(quote) not in cited]):
            continue
        opposed = set(terms(against[0].text))
        own = place(max(finding.quotes, key=lambda quote: len(opposed.intersection(terms(quote.text)))))
        for index, part in enumerate(result):
            if isinstance(part, Line) and not part.key and own in map(place_of, part.citations):
                add_dispute(result, index, part.sentence.text, against, say)
                break
    return result
