"""A known fact, and whether a text states it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from citewell._text.terms import STOP_WORDS

_STEM_LETTERS = 5
_FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


@dataclass(frozen=True)
class Fact:
    """Either a sentence or a figure."""

    gold_ids: tuple[str, ...]
    text: str = ""
    figure: str = ""

    def is_in(self, sentences: Sequence[str]) -> bool:
        return bool(self.places_in(sentences))

    def places_in(self, sentences: Sequence[str]) -> list[int]:
        """The sentence that has the figure, or the one or two neighbours that have half the content words, or more.

        It sees no negation.
        """
        if self.figure:
            return [n for n, sentence in enumerate(sentences) if self.figure in _figures(sentence)][:1]
        held = [self._words & _content_words(sentence) for sentence in sentences]
        alone = [([n], words) for n, words in enumerate(held)]
        together = [([n, n + 1], first | second) for n, (first, second) in enumerate(pairwise(held))]
        for candidates in (alone, together):
            places, words = max(candidates, key=lambda each: len(each[1]), default=([], set()))
            if words and 2 * len(words) >= len(self._words):
                return places
        return []

    @cached_property
    def _words(self) -> set[str]:
        return _content_words(self.text)


def _content_words(text: str) -> set[str]:
    return {word[:_STEM_LETTERS] for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS}


def _figures(text: str) -> set[str]:
    return {figure.replace(",", "") for figure in _FIGURE.findall(text)}
