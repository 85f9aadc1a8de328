"""Finds other sources that say what an answer's own sentence says, or the opposite."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell._text.figures import find_figures
from citewell._text.negation import is_negated

from ..by_words.corroboration import similarity
from ..units import Unit
from .case import Case, Clue

_SAME_POINT, _SAME_BUT_FOR_DETAIL = 0.65, 0.85
_MOST_VOICES = 3


def other_voices(case: Case, clue: Clue, grounds: Sequence[Unit]) -> tuple[list[pb.Quote], list[pb.Quote]]:
    """(agreeing, contradicting), one quote for each source."""
    agreeing: dict[str, pb.Quote] = {}
    contradicting: dict[str, pb.Quote] = {}
    for mine in (unit for unit in grounds[:1] if unit.is_prose):
        asked = case.question.terms & (mine.terms | clue.label_terms)
        # "The default is 5" under another heading is about something else.
        for other in (c for c in case.clues if c.source.id != clue.source.id and asked <= c.terms):
            for theirs in other.reading.units:
                likeness = similarity(mine.text, theirs.text) if asked <= theirs.terms | other.label_terms else 0
                if likeness >= _SAME_POINT and not _details_differ(mine.text, theirs.text):
                    agreeing.setdefault(other.source.id, theirs.quote)
                elif likeness >= _SAME_BUT_FOR_DETAIL:
                    contradicting.setdefault(other.source.id, theirs.quote)
    return list(agreeing.values())[:_MOST_VOICES], list(contradicting.values())[:1]


def _details_differ(one: str, other: str) -> bool:
    mine, theirs = ({figure.value for figure in find_figures(text)} for text in (one, other))
    return is_negated(one) != is_negated(other) or bool(mine - theirs and theirs - mine)
