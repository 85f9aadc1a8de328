"""The words that a report may use without citing them. Any other may come from a private source's uncited text."""

import re
import unicodedata
from collections.abc import Iterable

from citewell._text.terms import STOP_WORDS, UNSPACED, is_unspaced, stem

_WORD = re.compile(f"[{UNSPACED}]+|[^ {UNSPACED}]+")


class Vocabulary:
    def __init__(self, texts: Iterable[str]) -> None:
        words = set(_words("\n".join(texts)))
        self._stems = set(map(stem, words))
        self._unspaced = {part for word in words if is_unspaced(word) for part in (*word, *_pairs(word))}

    def has(self, text: str) -> bool:
        """Whether it has every word of the text, and not only the names."""
        return all(self._has(word, opens=not position) for position, word in enumerate(_words(text)))

    def _has(self, word: str, *, opens: bool) -> bool:
        if is_unspaced(word):
            return self._unspaced.issuperset(_pairs(word) or [word])
        # Inside a sentence, "Will" is a name.
        return (word.lower() if opens else word) in STOP_WORDS or stem(word) in self._stems


def _words(text: str) -> list[str]:
    # Unlike `\w`, this keeps the vowel signs of Indic scripts in their words.
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFKC", text))
    return _WORD.findall("".join(kept))


def _pairs(characters: str) -> list[str]:
    return list(map(str.__add__, characters, characters[1:]))
