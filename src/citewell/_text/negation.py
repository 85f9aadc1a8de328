"""Tells whether a sentence is negated."""

import re

from citewell._text.lexicons import pattern

NEGATION = pattern("negation.words")


def is_negated(sentence: str) -> bool:
    return NEGATION.search(re.sub(r"`[^`]{0,300}`", " ", sentence)) is not None
