"""Finds the names in a question, spelt as a domain or a repository's owner would spell them."""

import re
from collections.abc import Iterator

from citewell._text.terms import STOP_WORDS, is_unspaced

from .known_makers import MAKERS

KNOWN_NAMES = frozenset(name for names in MAKERS for name in names.split())

_WORD = re.compile(r"[a-zA-Z0-9]+(?:\+\+|#)?")
_TOKEN = re.compile(rf"{_WORD.pattern}(?:[._-]{_WORD.pattern})*")
_SENTENCE_END = re.compile(r"[.?!:]\s|\n")
_NEVER_CAPITALISED = STOP_WORDS - {"a", "i", "s", "t", "it", "us", "who"}
_LONGEST_NAME = 3


def words(text: str) -> set[str]:
    """Each word in lower case. "Node.js" gives node, js, nodejs and node-js."""
    return {spelling for token in _TOKEN.findall(text) for spelling in _spellings(token)}


def proper_names(text: str) -> set[str]:
    """The words that are written as names. "Red Hat" gives red, hat and redhat."""
    return {name for sentence in _SENTENCE_END.split(text) for name in _names_in(sentence)}


def _spellings(token: str) -> list[str]:
    parts = _WORD.findall(token.lower())
    return [*parts, "".join(parts), "-".join(parts)]


def _names_in(sentence: str) -> Iterator[str]:
    tokens = _TOKEN.findall(sentence)
    # In Title Case, capitals show nothing.
    if any(not token.islower() and token.lower() in _NEVER_CAPITALISED for token in tokens[1:]):
        return
    # Among Chinese characters, a Latin word is nearly always a name.
    borrowed = any(map(is_unspaced, sentence))
    for start, token in enumerate(tokens):
        opens_sentence = start == 0 and token.istitle() and token.isalpha()
        if borrowed or not (token.islower() or opens_sentence):
            yield from _spellings(token)
        for length in range(2, _LONGEST_NAME + 1):
            run = tokens[start : start + length]
            # "Python Tips" is about Python, and no name of its own.
            if len(run) == length and all(word[0].isupper() and word.lower() not in KNOWN_NAMES for word in run):
                yield "".join(run).lower()
