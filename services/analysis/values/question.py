"""What a question of fact names, how much each of its words weighs, and what sort of answer it wants."""

import enum
import math
import re
from collections.abc import Set
from itertools import pairwise

from citewell import v1 as pb
from citewell._text.common_words import CHINESE_FILLER, COMMON_TERMS, GENRE_TERMS
from citewell._text.language import detect_language
from citewell._text.lexicons import either, pattern
from citewell._text.measures import read_label
from citewell._text.terms import UNSPACED, is_unspaced, terms
from citewell._text.units import unit_spelled

from .names import Wording

# A longer question is cut to its end, where the asking is.
_LONGEST = 600
_COMMON, _PAIR, _ABSENT, _NAME = 0.3, 0.6, 0.8, 1.3


class Form(enum.Enum):
    """What the answer must look like."""

    YEAR = enum.auto()
    NUMBER = enum.auto()
    DATE = enum.auto()
    NAME = enum.auto()
    ANY = enum.auto()


_WANTED = {pb.VALUE_TYPE_NUMBER: Form.NUMBER, pb.VALUE_TYPE_YEAR: Form.YEAR, pb.VALUE_TYPE_DATE: Form.DATE}


class Question:
    def __init__(self, text: str, statistics: pb.TermStatistics, wanted: pb.WantedValue) -> None:
        self.text = " ".join(text.split())[-_LONGEST:]
        self.language = detect_language(self.text)
        self.wording = Wording(self.text)
        self.names = list({name.terms: name for name in self.wording.names}.values())
        self.name_terms = {term for name in self.names for term in name.terms}
        self._weights = self._weigh(statistics)
        self.terms, self._total = set(self._weights), sum(self._weights.values()) or 1.0
        asked_for = (form for form in list(Form)[:-1] if pattern(f"wants.{form.name.lower()}").search(self.text))
        self.form = _WANTED.get(wanted.type) or next(asked_for, Form.ANY)
        self.unit = unit_spelled(wanted.unit) or read_label(self.text.rstrip("?？")).measure.unit
        counts = None if self.unit else pattern("wants.count").search(self.text)
        # What follows "how many", if it asks for a count.
        self.counted = self.text[counts.end() :] if counts else ""
        # What it asks about the things that it names.
        self.asked = self.terms - COMMON_TERMS - self.name_terms - set(terms(wanted.subject))
        self.has_alternatives = pattern("wants.choice").search(self.text) is not None
        joined = (pair for pair in pairwise(self.wording.names) if self._is_a_choice(pair[0].end, pair[1].start))
        self.options = next(joined, ())
        self.type = pb.ANSWER_TYPE_CHOICE if self.options else pb.ANSWER_TYPE_SPAN
        is_closed = pattern("wants.yes_or_no").search(self.text) and not pattern("wants.more").search(self.text)
        if wanted.type == pb.VALUE_TYPE_BOOLEAN or (is_closed and not self.has_alternatives):
            self.type = pb.ANSWER_TYPE_YES_NO

    def share(self, held: Set[str]) -> float:
        """How much of the question's meaning these terms hold, 0 to 1."""
        return sum(weight for term, weight in self._weights.items() if term in held) / self._total

    def words_beyond(self, held: Set[str]) -> list[str]:
        """The asker's own words for what these terms leave open."""
        words = re.findall(rf"[{UNSPACED}]+|[^\s{UNSPACED},;:?!？，。/“”\"()]+", CHINESE_FILLER.sub(" ", self.text))
        return [word for word in dict.fromkeys(words) if (self.terms - held).intersection(terms(word, parts=False))]

    def _is_a_choice(self, start: int, end: int) -> bool:
        return re.fullmatch(rf"\W*{either('wants.choice')}(?:the )?\W*", self.text[start:end]) is not None

    def _weigh(self, statistics: pb.TermStatistics) -> dict[str, float]:
        counts, total = statistics.passages_with_term, max(1, statistics.passage_count)
        spaced = CHINESE_FILLER.sub(" ", self.text)
        ordered, weights = terms(spaced, parts=False) or terms(self.text, parts=False), {}
        for before, term, after in zip(["", *ordered], ordered, [*ordered[1:], ""], strict=False):
            count = counts.get(term, total // 4)
            if not is_unspaced(term):
                is_plain = term in COMMON_TERMS or (term in GENRE_TERMS and not count)
                factor = _COMMON if is_plain else _NAME if term in self.name_terms else 1 if count else _ABSENT
            elif not count and term == before[-1:] + after[:1] and counts.get(before) and counts.get(after):
                continue  # This pair of characters only joins the end of one word to the start of the next.
            else:
                factor = _COMMON if len(term) == 1 else 1 if term in spaced.split() else _PAIR / (1 if count else 2)
            # Padding keeps a word that most of a three-page collection holds from weighing nothing.
            weights[term] = factor * max(0.1, math.log((total + 20) / (max(count, 0.002 * total) + 1)) + 0.3) ** 1.3
        return weights
