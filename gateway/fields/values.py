"""Turns a short answer into a value of a field's type. Where that would take a guess, there is no value."""

import operator
import re
from collections.abc import Callable
from datetime import date
from fractions import Fraction

from citewell._reports.output_schema import Node, Scalar
from citewell._text.measures import Measure
from citewell._text.negation import is_negated
from citewell._text.quantities import find_quantities
from citewell._text.terms import UNSPACED, stem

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
_NO_PLAIN_YEAR = re.compile(r"\b(?:BCE?|century|before|after)\b|\d0s\b|公元前|世纪|年代")
_WHEN = re.compile(rf"(?<=\S) (?:in|as of) {_YEAR}$")
# A unit that a description names, known or not.
_STATED_UNIT = re.compile(r"(?:\(|, )in ([a-z]+)(?:\)|\.?$)")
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


def coerce(answer: str, node: Node, *, is_year: bool = False, measure: Measure | None = None) -> Scalar | None:
    answer = " ".join(answer.split())
    value: Scalar | None
    if node.type == "boolean":
        value = _TRUTH.get(answer.lower().rstrip(".。"))
    elif node.type != "string":
        value = _number(_year_of(answer) if is_year else answer, node, measure or Measure())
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
    return years.pop() if len(years) == 1 and not _NO_PLAIN_YEAR.search(answer) else ""


def _number(answer: str, node: Node, measure: Measure) -> int | float | None:
    quantities = find_quantities(_WHEN.sub("", answer))
    if len(quantities) != 1 or (exact := quantities[0].converted(measure)) is None:
        return None
    stated = _STATED_UNIT.search(node.description)
    if stated and not (measure.unit or measure.power) and stem(stated[1]) not in _stems(answer).split():
        return None
    # 100 minutes are no number of hours that can be written down.
    if abs(exact) >= _LARGEST_EXACT or Fraction(repr(value := float(exact))) != exact:
        return None
    within = all(holds(value, node.bounds[keyword]) for keyword, holds in _BOUNDS.items() if keyword in node.bounds)
    if not within or (node.type == "integer" and not value.is_integer()):
        return None
    return int(value) if value.is_integer() else value
