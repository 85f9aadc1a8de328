"""Finds, by wording alone, other sources that say the same as a sentence or the opposite."""

from collections.abc import Sequence
from functools import lru_cache

from citewell import v1 as pb
from citewell._text.figures import find_figures
from citewell._text.negation import is_negated
from citewell._text.terms import terms

from ..keywords import Keywords
from .ranking import Scored

_SAME_POINT = 0.65
# A contradiction is a grave thing to report, so the two must differ in next to nothing else.
_SAME_BUT_FOR_DETAIL = 0.85
_FEWEST_TERMS = 3
_MOST_VOICES = 4


def corroborate(picked: Scored, others: Sequence[Scored], keywords: Keywords) -> tuple[list[pb.Quote], list[pb.Quote]]:
    """(agreeing, contradicting), one quote for each source."""
    agreeing: dict[str, pb.Quote] = {}
    contradicting: dict[str, pb.Quote] = {}
    mine = picked.excerpt.seed
    for other in others:
        theirs = other.excerpt.seed
        if theirs.quote.source_id == mine.quote.source_id or not (mine.is_prose and theirs.is_prose):
            continue
        likeness = similarity(mine.text, theirs.text)
        if likeness < _SAME_POINT or not _same_subject(picked, other, keywords):
            continue
        if not _details_differ(mine.text, theirs.text):
            agreeing.setdefault(theirs.quote.source_id, theirs.quote)
        elif likeness >= _SAME_BUT_FOR_DETAIL:
            contradicting.setdefault(theirs.quote.source_id, theirs.quote)
    return list(agreeing.values())[:_MOST_VOICES], list(contradicting.values())[:1]


def similarity(one: str, other: str) -> float:
    """The share of their words, figures aside, that two sentences have in common."""
    mine, theirs = _wording(one), _wording(other)
    if min(len(mine), len(theirs)) < _FEWEST_TERMS:
        return float(one == other)
    return len(mine & theirs) / len(mine | theirs)


@lru_cache(maxsize=4096)
def _wording(text: str) -> frozenset[str]:
    for figure in reversed(find_figures(text)):
        text = f"{text[: figure.start]} {text[figure.end :]}"
    return frozenset(terms(text.replace("不", "")))


def _details_differ(one: str, other: str) -> bool:
    mine, theirs = ({figure.value for figure in find_figures(text)} for text in (one, other))
    return is_negated(one) != is_negated(other) or bool(mine - theirs and theirs - mine)


def _same_subject(one: Scored, other: Scored, keywords: Keywords) -> bool:
    """ "The default is 5" under two different settings is no disagreement."""
    mine, theirs = one.excerpt, other.excerpt
    if mine.reading.term or theirs.reading.term:
        return mine.reading.topic == theirs.reading.topic
    names_it = min(keywords.share(mine.seed.terms), keywords.share(theirs.seed.terms)) >= 0.5
    return names_it or mine.reading.topic == theirs.reading.topic
