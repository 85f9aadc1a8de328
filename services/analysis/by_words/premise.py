"""Notices, by wording alone, a "why" question that takes for granted what a source denies."""

import re

from citewell._text.common_words import COMMON_TERMS
from citewell._text.figures import find_figures
from citewell._text.negation import is_negated
from citewell._text.terms import terms

from ..brief import Brief
from .ranking import Scored

# Other questions with a figure in them may only ask about a year that the sources lack.
_ASKS_WHY = re.compile(r"^(?:why|how come)\b|为什么|为何", re.IGNORECASE)
_CLAUSE_BREAK = re.compile(r"[,;:，；：]|\b(?:because|since|if|when|unless|but|so that|which|that)\b")
_CANDIDATES = 10
_SAME_MATTER = 0.95
_MOST_OTHER_WORDS = 2


def refutation(brief: Brief, ranked: list[Scored]) -> Scored | None:
    """The excerpt that says the question's statement with another figure, or negated, unless one says it as asked."""
    question = brief.part.question
    if brief.part.background or brief.known or not _ASKS_WHY.search(question):
        return None
    asked = {question[figure.start : figure.end]: figure for figure in find_figures(question) if not figure.loose}
    wanted = set(brief.keywords[0].weights) - COMMON_TERMS - set(terms(" ".join(asked)))
    verdicts = [
        (candidate, _denies(clause, question, wanted))
        for candidate in ranked[:_CANDIDATES]
        for clause in _CLAUSE_BREAK.split(candidate.excerpt.seed.text)
        if len(wanted) >= 2 and len(wanted.intersection(terms(clause))) >= _SAME_MATTER * len(wanted)
    ]
    if any(denies is False for _, denies in verdicts):
        return None
    return next((candidate for candidate, denies in verdicts if denies), None)


def _denies(clause: str, question: str, wanted: set[str]) -> bool | None:
    """None if the clause is about something narrower, and so tells neither way."""
    asked, given = ([f.value for f in find_figures(text) if not f.loose] for text in (question, clause))
    negated = is_negated(clause) != is_negated(question)
    if not negated and set(asked) <= set(given):
        return False
    other_words = set(terms(clause, parts=False)) - wanted - COMMON_TERMS - set(terms(" ".join(given)))
    changed = any(len(mine) == len(theirs) for mine in set(asked) - set(given) for theirs in given)
    return (len(other_words) <= _MOST_OTHER_WORDS and negated != changed) or None
