"""Reads a question of fact by rule: what it names, and what sort of answer it wants."""

import enum
import re
from collections.abc import Set
from itertools import pairwise

from citewell import v1 as pb
from citewell._text.common_words import COMMON_TERMS
from citewell._text.language import detect_language
from citewell._text.measures import read_label
from citewell._text.terms import terms
from citewell._text.units import unit_spelled

from ..keywords import Keywords
from .names import Name, Wording, find_names

# A longer question is cut to its end, where the asking is.
_LONGEST = 600


class Form(enum.Enum):
    """What the answer must look like."""

    YEAR = enum.auto()
    DATE = enum.auto()
    NUMBER = enum.auto()
    NAME = enum.auto()
    ANY = enum.auto()


_FORMS = {
    Form.YEAR: r"\b(?:what|which) year\b|哪一?年|何年|几几年",
    Form.NUMBER: r"\bhow (?:many|much|long|old|far|big|large|tall|high)\b"
    r"|\bwhat (?:is|was) the (?:\S+ )?(?:population|price|cost)\b"
    r"|\bwhat (?:percent|number|amount)|多少|几[^乎]|多[大长高久远重深宽]",
    Form.DATE: r"^when\b|\bwhen\W*$|, when (?:is|was|did|were)\b|\b(?:what|which) (?:date|day|years)\b"
    "|什么时[候间]|何时|哪一?天",
    Form.NAME: r"^(?:who|where)\b|\b(?:who|whom|where)\W*$|\bname of\b|, (?:who|where) (?:is|was|did|does)\b|谁|哪里"
    r"|\b(?:what|which) (?:city|town|country|county|state|company|university|person|river)\b",
}
_WANTED = {pb.VALUE_TYPE_NUMBER: Form.NUMBER, pb.VALUE_TYPE_YEAR: Form.YEAR, pb.VALUE_TYPE_DATE: Form.DATE}
_COUNTS = re.compile(r"\bhow many\b|多少(?![钱\W]|$)", re.IGNORECASE)
_AUXILIARY = r"(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would|should|must)\b"
_OPENS_WITH_VERB = re.compile(rf"(?:^|[.?] (?=[A-Z]))(?i:{_AUXILIARY})[^?]*\??$")
_ASKS_FOR_MORE = re.compile(r"^\w+ you\b|\b(?:what|how)\b|\b(?:which|whom?|where|when)(?: \w+){0,2}\W*$", re.IGNORECASE)
_CHINESE_YES_NO = re.compile("吗[？?]?$|是否|是不是|有没有|能不能|能否")
_CHOOSES = re.compile(rf"^{_AUXILIARY}|\b(?:which|who|whose)\b|[,:] [^,]+,? or ", re.IGNORECASE)
_BETWEEN = re.compile(
    r"^(?:between|of|out of|among) ([^?]{1,100}?),? and ([^?]{1,100}?),? (?:which|who)", re.IGNORECASE
)
_CHINESE_OPTIONS = (
    re.compile(
        "^([^，？]{1,20}?)[和与跟]([^，？]{1,20}?)(?:相比|之中|中)?，?(?:哪一?[个位部座条家]|谁)(?:.{0,8}[更较]|先|.{0,4}[早晚])"
    ),
    re.compile("[，：是]([^，：是？]{1,20})，?还是([^，？]{1,20})"),
)


class Question:
    def __init__(self, text: str, statistics: pb.TermStatistics, wanted: pb.WantedValue) -> None:
        self.text = " ".join(text.split())[-_LONGEST:]
        self.language = detect_language(self.text)
        self.wording = Wording(self.text)
        self.keywords = Keywords(self.text, statistics)
        self.terms = set(self.keywords.weights)
        self._total_weight = sum(self.keywords.weights.values()) or 1.0
        self.names = list({name.terms: name for name in self.wording.names}.values())
        self.form = next((form for form, asks in _FORMS.items() if re.search(asks, self.text, re.I)), Form.ANY)
        self.form = _WANTED.get(wanted.type, self.form)
        self.unit = unit_spelled(wanted.unit) or read_label(self.text.rstrip("?？")).measure.unit
        counts = None if self.unit else _COUNTS.search(self.text)
        # What follows "how many", if it asks for a count.
        self.counted = self.text[counts.end() :] if counts else ""
        self.name_terms = {term for name in self.names for term in name.terms}
        # What it asks about the things that it names.
        self.asked = self.terms - COMMON_TERMS - self.name_terms - set(terms(wanted.subject))
        self.options = _options(self.text, self.wording.names)
        self.has_alternatives = " or " in self.text or "还是" in self.text
        self.type = pb.ANSWER_TYPE_CHOICE if self.options else pb.ANSWER_TYPE_SPAN
        if not self.has_alternatives and _wants_yes_or_no(self.text):
            self.type = pb.ANSWER_TYPE_YES_NO
        # The things that it sets side by side.
        self.sides = self.options or (_pair(self.text, self.names) if self.type == pb.ANSWER_TYPE_YES_NO else [])

    def share(self, held: set[str]) -> float:
        """How much of the question's meaning these terms hold, 0 to 1."""
        return sum(weight for term, weight in self.keywords.weights.items() if term in held) / self._total_weight

    def words_beyond(self, held: Set[str]) -> list[str]:
        """The asker's own words for what these terms leave open."""
        return self.keywords.words_for(self.terms - held)


def _wants_yes_or_no(text: str) -> bool:
    if _CHINESE_YES_NO.search(text):
        return not re.search("什么|谁|哪|多少", text)
    return _OPENS_WITH_VERB.search(text) is not None and not _ASKS_FOR_MORE.search(text)


def _options(text: str, names: list[Name]) -> list[str]:
    for pattern in (_BETWEEN, *_CHINESE_OPTIONS):
        if match := pattern.search(text):
            return _distinct([_trimmed(match[1]), _trimmed(match[2])])
    joints = list(re.finditer(r",? or (?:the )?", text))
    if not joints or not _CHOOSES.search(text):
        return []
    before, after = text[: joints[-1].start()], text[joints[-1].end() :]
    left = [name for name in names if name.start < len(before) and not before[name.end :].strip('"”`.!')]
    right = find_names(after)[:1]
    if not left or not right or after[: right[0].start].strip('"“`').lower() not in ("", "the ", "a "):
        return []
    # A title may hold small words, so an option that is set off by punctuation is taken whole.
    set_off = re.split(r"[,:?] ", before)
    if len(set_off) > 1 and _is_title(first := _trimmed(set_off[-1])) and _is_title(last := _trimmed(after)):
        return _distinct([first, last])
    return _distinct([left[-1].text, right[0].text])


def _pair(text: str, names: list[Name]) -> list[str]:
    """The two names of "Are A and B both …"."""
    for left, right in pairwise(names):
        if re.fullmatch(r"\W{0,3}(?: ?\([^)]*\))?,? and (?:the |\d+\w* ){0,2}\W?", text[left.end : right.start], re.I):
            return [left.text, right.text]
    match = re.match("([^，？]{1,20}?)[和与跟]([^，？]{1,20}?)(?:都|是否|是不是|是同)", text)
    return _distinct([_trimmed(match[1]), _trimmed(match[2])]) if match else []


def _is_title(text: str) -> bool:
    words = text.split()
    return 0 < len(words) <= 10 and not words[0].islower() and not words[-1].islower()


def _trimmed(option: str) -> str:
    return option.strip(' "“”《》`?？,').removeprefix("the ")


def _distinct(options: list[str]) -> list[str]:
    return options if all(map(terms, options)) and options[0] != options[1] else []
