"""Turns a short answer into a value of a field's type. Where that would take a guess, there is no value."""

import operator
import re
from collections.abc import Callable
from datetime import date

from citewell.reports.output_schema import Node, Scalar
from citewell.text.figures import find_figures
from citewell.text.negation import is_negated
from citewell.text.terms import UNSPACED, stem

# A protobuf Value holds a double, which is exact only up to here.
_LARGEST_EXACT = 2**53
_TRUTH = {"yes": True, "no": False, "是": True, "是的": True, "否": False, "不是": False}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _YEAR = r"(?<!\d)(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?<!\d)(?P<year>\d{4})(?!\d)"
# 03/04/2020 is left out: it is March in one country and April in the next.
_DATES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR} ?[-/.年] ?(?P<month>\d{{1,2}}) ?[-/.月] ?{_DAY}(?!\d)",
        rf"\b{_MONTH} {_DAY} ?,? {_YEAR}",
        rf"{_DAY} (?:of )?{_MONTH},? {_YEAR}",
    )
)
_FORMATS = {
    "email": re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+"),
    "uri": re.compile(r"https?://[^\s<>]+"),
}
_NEGATIVE = re.compile(r"(?:(?<![\w)])[-−–][$€£¥]?|\bminus |负|零下)$")
# Each makes the figure a bound, or gives it a scale or a meaning that would be lost.
_NOT_THE_VALUE = re.compile(
    r"\b(?:(?:more|less|fewer) than|over|under|up to|at (?:least|most)|BCE?|century|half|dozen|lakh|crore)\b"
    r"|\d0s\b|\d ?[½¼¾]|\d(?:[kKMB]|mn?)\b|\d[eE][-+]?\d|\d[,/]\d{1,2}(?!\d)|[<>≤≥]"
    r"|超过|以上|以下|多于|少于|公元前|世纪|年代"
)
# Not in "Acme, Inc." or "March 4, 1998".
_LIST_BREAK = re.compile(
    r"(?!(?<=\D\d), \d{4}|(?<=\D\d\d), \d{4}|, (?:Inc|Ltd|LLC|Co|Corp|Jr|Sr)\b)"
    r"[,;] (?:and )?|[，；、]"
)
_LAST_BREAK = re.compile(r" and |(?<=..)(?:以及|(?<![共昭])和|与)(?=..)")
_IN_QUOTES = re.compile('["“《]([^"“”《》]+?),?["”》]')
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+[+#]*")
_BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}


def coerce(answer: str, node: Node, *, is_year: bool = False) -> Scalar | None:
    answer = " ".join(answer.split())
    value: Scalar | None
    if node.type == "boolean":
        value = _TRUTH.get(answer.lower().rstrip(".。"))
    elif node.type != "string":
        value = _number(_year_of(answer) if is_year else answer, node)
    elif node.options:
        value = _only(options_in(answer, node))
    else:
        value = _string(answer, node)
    return value if not node.options or value in node.options else None


def split_list(answer: str) -> list[str]:
    """The items of an enumeration. Only the last is joined by "and", so an earlier one is part of a name."""
    pieces = _LIST_BREAK.split(answer)
    if ", and " not in answer:
        pieces[-1:] = _LAST_BREAK.split(pieces[-1], maxsplit=1)
    return [piece.strip() for piece in pieces if piece.strip()]


def options_in(answer: str, node: Node) -> list[Scalar]:
    """The options that the answer names, but for those that are only part of another: "York" in "New York"."""
    if exact := [option for option in node.options if str(option) == answer]:
        return exact[:1]
    said = _stems(answer)
    named = {option: words for option in node.options if (words := _stems(str(option))).strip() and words in said}
    if is_negated(answer) or " non " in said:
        return [option for option, words in named.items() if words == said]
    return [option for option, words in named.items() if not any(words in o and words != o for o in named.values())]


def _stems(text: str) -> str:
    return f" {' '.join(map(stem, _WORD.findall(text)))} "


def _only(values: list[Scalar]) -> Scalar | None:
    return values[0] if len(set(values)) == 1 else None


def _string(answer: str, node: Node) -> Scalar | None:
    answer = match[1] if (match := _IN_QUOTES.fullmatch(answer)) else answer
    value: Scalar | None = answer
    if node.format == "date":
        value = _only([day.isoformat() for day in _dates(answer)])
    elif node.format:
        value = _only([found.rstrip(".,;)") for found in _FORMATS[node.format].findall(answer)])
    length = len(str(value))
    return (
        value if answer and node.bounds.get("minLength", 0) <= length <= node.bounds.get("maxLength", length) else None
    )


def _dates(answer: str) -> list[date]:
    found = []
    for match in (match for pattern in _DATES for match in pattern.finditer(answer)):
        month = match["month"].lower()
        try:
            found.append(
                date(
                    int(match["year"]), _MONTHS.index(month) + 1 if month in _MONTHS else int(month), int(match["day"])
                )
            )
        except ValueError:
            return []
    return found


def _year_of(answer: str) -> str:
    years = set(re.findall(_YEAR, answer))
    return years.pop() if len(years) == 1 and not _NOT_THE_VALUE.search(answer) else answer


def _number(answer: str, node: Node) -> int | float | None:
    figures = find_figures(answer)
    if len(figures) != 1 or figures[0].value.count(".") > 1 or _NOT_THE_VALUE.search(answer):
        return None
    before = answer[: figures[0].start]
    if before.endswith("."):
        return None
    value = -float(figures[0].value) if _NEGATIVE.search(before) else float(figures[0].value)
    within = all(holds(value, node.bounds[keyword]) for keyword, holds in _BOUNDS.items() if keyword in node.bounds)
    if not within or abs(value) >= _LARGEST_EXACT or (node.type == "integer" and not value.is_integer()):
        return None
    return int(value) if value.is_integer() else value
