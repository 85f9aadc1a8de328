"""Finds the names in a text, and tells whether a text names a title."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from citewell._text.common_words import COMMON_TERMS
from citewell._text.lexicons import words
from citewell._text.terms import STOP_WORDS, UNSPACED, is_unspaced, terms

Terms = tuple[str, ...]

_LETTER = f"[^\\W{UNSPACED}]"
_WORD = re.compile(rf"(?:[A-Z]\.)+|{_LETTER}+(?:[-'’&]{_LETTER}+)*")
_SET_APART = re.compile(r'"([^"\n]{2,80})"|“([^”\n]{2,80})”|《([^》\n]{1,40})》|「([^」\n]{1,40})」|`([^`\n]{2,60})`')
_JOINERS = frozenset(words("names.joiners"))
_POSSESSIVE = re.compile(r"['’]s$")
_CALENDAR = frozenset(terms(" ".join(words("names.calendar"))))
# What follows a title's own name: a note in brackets, the site, or a file's suffix.
_TITLE_TAIL = re.compile(r" ?[(（]| [-–—|] |\.(?:txt|md|rst|html?|pdf|docx)$")


class Name(NamedTuple):
    text: str
    terms: Terms
    start: int
    end: int


def find_names(text: str) -> list[Name]:
    """Runs of capitalised words, and what stands in quotation marks or backticks. In reading order."""
    apart = [match.span(match.lastindex or 0) for match in _SET_APART.finditer(text)]
    apart = [(start, end) for start, end in apart if not text[start].islower() or text[start - 1] == "`"]
    spans = {*apart, *(run for run in _capitalised_runs(text) if not any(s <= run[0] < e for s, e in apart))}
    names = []
    for start, end in sorted(spans):
        spelled = _POSSESSIVE.sub("", text[start:end].rstrip(",. "))
        held = tuple(terms(spelled, parts=False))
        if any(term not in _CALENDAR and not term.isdigit() for term in held) and not _is_everyday(held):
            names.append(Name(spelled, held, start, start + len(spelled)))
    return names


def title_terms(title: str) -> list[Terms]:
    """The ways in which a text would name it: "Boston, Lincolnshire (town)" whole, or as "Boston"."""
    bare = _TITLE_TAIL.split(title[:200], maxsplit=1)[0]
    forms = (tuple(terms(form, parts=False)) for form in (bare, bare.partition(", ")[0]))
    return [form for form in dict.fromkeys(forms) if form]


class Wording:
    """A text, ready to be searched for names."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.ordered = terms(text, parts=False)
        self.terms = set(self.ordered)
        self._joined = f" {' '.join(self.ordered)} "

    @cached_property
    def names(self) -> list[Name]:
        return find_names(self.text)

    def holds(self, name: Terms) -> bool:
        return name[0] in self.terms and f" {' '.join(name)} " in self._joined

    def mentions(self, title: Terms) -> float:
        """1 if it names exactly that; less for a part of the name, or for its words used as common ones."""
        if self.terms.isdisjoint(title):
            return 0.0
        wanted = set(title)
        likeness = max((len(wanted.intersection(n.terms)) / len(wanted.union(n.terms)) for n in self.names), default=0)
        if self.holds(title):
            return 1.0 if is_unspaced(title[0]) else max(likeness, 0.8 if len(title) > 1 else 0.35)
        return 0.9 * likeness if likeness >= 0.5 else 0.0


def _capitalised_runs(text: str) -> Iterator[tuple[int, int]]:
    start: int | None = None
    end = previous_end = 0
    for match in _WORD.finditer(text):
        word, adjoins = match[0], text[previous_end : match.start()] in (" ", "\n", " & ")
        capitalised = word != word.lower()
        if start is not None and not (adjoins and (capitalised or word in _JOINERS or word.isdigit())):
            yield start, end
            start = None
        if start is None and capitalised and word.lower() not in STOP_WORDS:
            start = match.start()
        if capitalised or (word.isdigit() and previous_end == end):
            end = match.end()
        if start is not None and _POSSESSIVE.search(word):
            yield start, end
            start = None
        previous_end = match.end()
    if start is not None:
        yield start, end


def _is_everyday(name: Terms) -> bool:
    return len(name) == 1 and name[0] in COMMON_TERMS
