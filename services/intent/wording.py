"""Holds what a model wrote into a plan to what it was given."""

import re
from collections.abc import Iterable

from citewell._text.common_words import COMMON_TERMS
from citewell._text.grounding import Grounds
from citewell._text.terms import UNSPACED, terms
from citewell.errors import one_line

_LONGEST_TEXT = 400
# The digits of UTF-8 or SHA-256 state nothing.
_NAME_WITH_DIGITS = re.compile(r"\b[A-Z]{2,8}-\d{1,5}\b(?![.,]\d|%)")
_WORD = re.compile(rf"[^\W{UNSPACED}]+")


class Wording:
    """A plan is shown unchecked, so its figures are the asker's or the sources', and its links the asker's alone."""

    def __init__(self, asked: Iterable[str], read: Iterable[str] = (), instructions: str = "") -> None:
        asked, read = "\n".join(asked), "\n".join(read)
        self._asked, self._given = Grounds(asked), Grounds(f"{asked}\n{read}\n{instructions}")
        self._withheld = set(terms(instructions)) - set(terms(f"{asked}\n{read}")) - COMMON_TERMS

    def prose(self, text: str) -> str:
        """The text, or nothing if it invents. Cutting a figure out of prose would garble it."""
        line = one_line(text, _LONGEST_TEXT)
        figures = self._given.missing_figures(_NAME_WITH_DIGITS.sub(" ", line))
        return "" if figures or self._asked.missing_links(line) or not terms(line) else line

    def searched(self, text: str) -> str:
        """For what may reach a search: the text less what it invents, and less the words of the instructions."""
        line = one_line(text, _LONGEST_TEXT)
        for link in self._asked.missing_links(line):
            line = line.replace(link, " ")
        masked = _NAME_WITH_DIGITS.sub(lambda name: " " * len(name[0]), line)
        for figure in reversed(self._given.missing_figures(masked)):
            line = f"{line[: figure.start]} {line[figure.end :]}"
        line = _WORD.sub(lambda word: word[0] * self._withheld.isdisjoint(terms(word[0])), line)
        # Where a script has no spaces, a term is a pair of characters.
        hidden = {n + step for n in range(len(line)) for step in (0, 1) if self._is_withheld_pair(line[n : n + 2])}
        line = "".join(" " if n in hidden else character for n, character in enumerate(line))
        return " ".join(line.split()) if terms(line) else ""

    def _is_withheld_pair(self, pair: str) -> bool:
        return pair in self._withheld and not _WORD.search(pair)
