"""Reads a sentence as words of known kinds, so that two sentences can be laid side by side."""

import re
from dataclasses import dataclass, replace

from citewell._text.common_words import COMMON_TERMS
from citewell._text.figures import Figure, find_figures
from citewell._text.negation import NEGATION
from citewell._text.terms import STOP_WORDS, UNSPACED, is_unspaced, stem

from .vocabulary import BASE_FORMS, CURRENCIES, HEDGES, MONTHS, OPPOSITES, ORDINALS, UNITS, WEEKDAYS

FIGURE, YEAR, ORDINAL, MONTH, WEEKDAY, UNIT, NAME = "figure", "year", "ordinal", "month", "day", "unit", "name"
# OPENING is a capitalised first word, which may or may not be a name.
NO, HEDGE, OPENING, PLAIN, SMALL = "no", "hedge", "opening", "plain", "small"
# Each pair of opposites is a kind of its own, whose name starts with this.
OPPOSITE = "opposite"

_HAN_WORDS = sorted((word for word in (*UNITS, *OPPOSITES, *HEDGES) if is_unspaced(word)), key=len, reverse=True)
_TOKEN = re.compile(
    rf"(?:[A-Z]\.){{2,5}}|[ap]\.m\.|{'|'.join(_HAN_WORDS)}|[{UNSPACED}]|°?[^\W{UNSPACED}]+|[,，、;；:：()（）$€£℃℉]"
)
_SKIPPED = frozenset({"a", "an", "the", "s", "do", "does", "did", "的", "了"})
_MINUS = re.compile(rf"(?:[a-z] |[(=:{UNSPACED}]|^)[-−]$")
_CONTRACTED = re.compile(r"\b(?:can(?=not\b)|(ca|wo|[a-z]{2,6})(?=n['’]t\b))", re.IGNORECASE)


@dataclass(frozen=True)
class Word:
    kind: str
    # Equal for the same thing, however it is spelled. A name of several words has a stem for each.
    key: str
    start: int
    end: int

    @property
    def is_content(self) -> bool:
        return self.kind not in (SMALL, NO, HEDGE)

    @property
    def weight(self) -> float:
        """How much it says that two sentences share it."""
        return 1 if self.is_content and not is_unspaced(self.key) else 0.5

    def matches(self, other: "Word") -> bool:
        if self.key == other.key or NAME not in (self.kind, other.kind):
            return self.key == other.key
        own, others = set(self.key.split()), set(other.key.split())
        return own <= others or others <= own


def read_words(text: str) -> list[Word]:
    marked = [_figure(text, figure) for figure in find_figures(text)]
    marked += [Word(NO, NO, *negation.span()) for negation in NEGATION.finditer(text)]
    words: list[Word] = []
    position = 0
    for word in sorted(marked, key=lambda word: word.start):
        if word.start >= position:
            _read_between(text, position, word.start, words)
            words.append(word)
            position = word.end
    _read_between(text, position, len(text), words)
    return words


def _figure(text: str, figure: Figure) -> Word:
    written, end = text[figure.start : figure.end], figure.end
    if re.match(r"(?:st|nd|rd|th)\b", text[end : end + 3]):
        end += 2
    kind = YEAR if re.fullmatch(r"1\d{3}|20\d\d", written) else FIGURE
    if figure.loose and figure.value == "1":
        kind = SMALL
    sign = "-" if _MINUS.search(text[max(0, figure.start - 3) : figure.start]) else ""
    return Word(kind, f"#{sign}{figure.value}{'%' if figure.percent else ''}", figure.start - len(sign), end)


def _read_between(text: str, start: int, end: int, words: list[Word]) -> None:
    for token in _TOKEN.finditer(text, start, end):
        before = words[-1] if words else None
        written = token[0].replace(".", "")
        if written.lower() in _SKIPPED or _CONTRACTED.match(text, token.start()):
            continue
        word = Word(*_kind_and_key(written, before, opens=not text[: token.start()].strip("\"'“‘([ ")), *token.span())
        if before and word.kind == NAME and before.kind in (NAME, OPENING) and word.start - before.end <= 2:
            words[-1] = replace(before, kind=NAME, key=f"{before.key} {word.key}", end=word.end)
        else:
            words.append(word)


def _kind_and_key(written: str, before: Word | None, opens: bool) -> tuple[str, str]:
    lower = written.lower()
    unit = UNITS.get(lower) or UNITS.get(lower.removesuffix("s"))
    if written in CURRENCIES or (unit and before and before.key.startswith("#")):
        return UNIT, f"{UNIT}{CURRENCIES.get(written, unit)}"
    for kind, table in ((MONTH, MONTHS), (WEEKDAY, WEEKDAYS)):
        if written in table:
            return kind, f"{kind}{table[written]}"
    if not written[-1].isalnum() and written != "_":
        return SMALL, ","
    if lower in ORDINALS:
        return ORDINAL, f"#{ORDINALS[lower]}"
    odd_shape = "_" in written or any(c.isupper() or c.isdigit() for c in written[1:])
    if odd_shape or (written[0].isupper() and not opens and lower not in STOP_WORDS):
        return NAME, stem(written)
    if group := OPPOSITES.get(lower):
        return f"{OPPOSITE}{(group + 1) // 2}", f"side{group}"
    if lower in HEDGES:
        return HEDGE, HEDGE
    if lower in STOP_WORDS:
        return SMALL, lower
    may_name = written[0].isupper() and stem(written) not in COMMON_TERMS and not lower.endswith(("ly", "ing", "ed"))
    return OPENING if may_name else PLAIN, stem(written if may_name else BASE_FORMS.get(lower, lower))
