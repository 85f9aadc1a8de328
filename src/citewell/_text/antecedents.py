"""Whether a sentence takes its subject from the one before, and whether a change to that one keeps the subject."""

import calendar
import re

from citewell._text.grounding import find_names
from citewell._text.prose import points_back
from citewell._text.terms import terms

_PRONOUN = re.compile(
    r"\b(?:its?|they|them|theirs?|he|him|his|she|hers?|this|these|those|such|both|the (?:former|latter|same))\b|^that\b"
    r"|[该此其这那他她它]|[前后]者",
    re.IGNORECASE,
)
# Further in, a pronoun mostly stands for something in its own sentence.
_OPENING = re.compile(r"(?:[^\s\u3400-\u9fff]+\s*|[\u3400-\u9fff]\s*){0,6}")
_DEFINITE_NOUN = re.compile(r"The ([a-z]+)")
_SUBJECT_TERMS = 2
_DATE_NAMES = {*calendar.month_name, *calendar.day_name}


def leans_on(text: str, before: str) -> bool:
    """It opens with a pronoun, or with "The plan" where `before` spoke of the Aurora plan."""
    noun = _DEFINITE_NOUN.match(text)
    if noun and set(terms(noun[1])).intersection(terms(before)) and set(find_names(before)) - set(find_names(text)):
        return True
    opening = _OPENING.match(text)
    # "It is recommended to" points nowhere.
    is_empty_it = text.startswith("It ") and not points_back(text)
    return not is_empty_it and opening is not None and _PRONOUN.search(opening[0]) is not None


def loses_its_subject(text: str, old: str, new: str) -> bool:
    """It names nothing itself, and a name of the sentence that it went on from is not in the one now before it."""
    # The first word of a sentence may be a name too.
    lost = set(find_names(f"and {old}")) - set(find_names(f"and {new}")) - _DATE_NAMES
    return set(find_names(text)) <= _DATE_NAMES and any(name not in text for name in lost)


def same_subject(old: str, new: str) -> bool:
    """Only for two wordings of the same evidence."""
    return terms(old)[:_SUBJECT_TERMS] == terms(new)[:_SUBJECT_TERMS] and find_names(old) == find_names(new)
