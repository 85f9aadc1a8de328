"""What the title, headings and address above a passage say about some keywords."""

import re
from dataclasses import dataclass

from citewell._text.common_words import COMMON_TERMS, HEADING_TERMS
from citewell._text.terms import mark_keywords, terms

from ..keywords import Keywords
from ..units import Reading

# Each heading of its own below the one that names the subject makes a section more special.
_PER_LEVEL = 0.8


@dataclass(frozen=True)
class Wanted:
    """A section of the caller's own outline: the terms of its heading, and of the report's subject."""

    heading: set[str]
    subject: set[str]

    def is_met_by(self, reading: Reading, in_source: set[str]) -> bool:
        """A source on the subject has a section of that name, which need not name the subject again."""
        title = set(terms(reading.title, parts=False))
        on_subject = 2 * len(self.subject & title) >= len(self.subject) and self.subject <= title | in_source
        return on_subject and any(
            set(terms(each, parts=False)) - self.subject == self.heading for each in reading.headings
        )


class Place:
    def __init__(self, reading: Reading, keywords: Keywords, in_source: set[str], wanted: Wanted | None) -> None:
        self.keywords = keywords
        term = reading.topic.partition("(")[0] if reading.term else ""
        path = list(dict.fromkeys(filter(None, map(mark_keywords, [reading.title, *reading.headings, term]))))
        above = set(terms(" ".join(path), characters=True))
        implied = wanted.subject if wanted and wanted.is_met_by(reading, in_source) else set()
        above |= implied
        self.said_above = above | reading.address_terms
        self.surroundings = [
            (0.98, set(terms(path[-1], characters=True)) if path else set()),
            (0.95, above),
            (0.92, reading.address_terms),
            (0.6, reading.terms),
            (0.25, in_source),
        ]
        self.names_the_term = bool(term) and self._names(re.split(r"[.\s]", term.strip())[-1]) >= 0.5
        sentences = [unit for unit in reading.units if unit.is_prose]
        # How steadily the passage itself speaks of the subject.
        self.density = sum(keywords.share(unit.terms) for unit in sentences) / max(3, len(sentences))
        # How far the section is about the subject and nothing else.
        self.devotion = max(
            float(bool(implied)),
            self._devotion(path),
            0.7 * self._names(reading.file_name) ** 0.5 * self._share(path, reading),
        )

    def _devotion(self, path: list[str]) -> float:
        best = 0.0
        for depth, heading in enumerate(path, 1):
            if set(terms(heading)) - HEADING_TERMS:
                best *= _PER_LEVEL
            precision = max(map(self._names, re.split(r" [—–|-] |: ", heading)))
            best = max(best, self.keywords.share_in_context(terms(" ".join(path[:depth]))) * precision**0.5)
        return best

    def _share(self, path: list[str], reading: Reading) -> float:
        return self.keywords.share_in_context(terms(" ".join([*path, reading.file_name])))

    def _names(self, heading: str) -> float:
        """The share of a heading's telling words that are keywords. "Threads" names "threading" only nearly."""
        telling = set(terms(heading, parts=False)) - (COMMON_TERMS | HEADING_TERMS).difference(self.keywords.weights)
        named = telling.intersection(self.keywords.weights)
        as_asked = not named or any(
            re.search(rf"(?<![a-z]){re.escape(word.strip('`').removesuffix('s'))}s?(?![a-z])", heading, re.IGNORECASE)
            for word in self.keywords.words_for(named)
        )
        return len(named) / len(telling) * (1 if as_asked else 0.6) if telling else 0
