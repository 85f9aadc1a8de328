"""Tells whether a sentence can stand in a report, away from its page."""

import re

from citewell._text.lexicons import pattern
from citewell._text.markup import CODE_SPAN
from citewell._text.remembering import remembered
from citewell._text.terms import STOP_WORDS, count_words

_ENDING = re.compile(r"""[.!。！:：；][)"'”’」』）]*(?:\[\d+\])*$""")
_FEWEST_WORDS, _MOST_WORDS = 4, 110


@remembered
def is_sentence(text: str) -> bool:
    """False for a fragment, a question or a run of names."""
    if not _ENDING.search(text) or text.count("(") != text.count(")"):
        return False
    words = count_words(CODE_SPAN.sub("x", text))
    return _FEWEST_WORDS <= words <= _MOST_WORDS and count_words(CODE_SPAN.sub("", text)) * 2 >= words


def is_statement(text: str) -> bool:
    """A sentence but for its stop, as on a slide. Small words tell it from a heading or a menu."""
    small_words = sum(word in STOP_WORDS for word in text.split()) + 2 * bool(pattern("prose.small").search(text))
    return not _ENDING.search(text) and not is_question(text) and small_words >= 2 and is_sentence(f"{text}.")


def is_question(text: str) -> bool:
    return text.endswith(("?", "？"))


def is_warning(text: str) -> bool:
    return pattern("prose.warning").match(text) is not None


@remembered
def is_about_the_page(text: str) -> bool:
    """It speaks of "this chapter" or "the table below", which the report's reader does not have."""
    return pattern("prose.about_the_page").search(text) is not None


@remembered
def points_back(text: str) -> bool:
    return pattern("prose.points_back").match(text) is not None


def points_to_topic(text: str) -> bool:
    """It opens with "This function" or "It", which the heading or the term above it explains."""
    return pattern("prose.points_to_topic").match(text) is not None and (text[:2] != "It" or points_back(text))
