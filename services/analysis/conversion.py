"""Turns a short answer into a value of the wanted form. Where that would take a guess, there is no value."""

import operator
import re
from collections.abc import Callable
from datetime import date
from fractions import Fraction
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.struct_pb2 import Value

from citewell import v1 as pb
from citewell._reports.output_schema import Node, Scalar
from citewell._text.grounding import evidence_text
from citewell._text.measures import Measure, read_label
from citewell._text.negation import is_negated
from citewell._text.phrases import Phrases
from citewell._text.quantities import find_quantities
from citewell._text.terms import UNSPACED, stem
from citewell.errors import one_line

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
_STATED_UNIT = re.compile(r"(?:\(|, )in ([a-z]+)(?:\)|\.?$)", re.MULTILINE)
# Not in "Acme, Inc." or "March 4, 1998".
_LIST_BREAK = re.compile(
    r"(?!(?<=\D\d), \d{4}|(?<=\D\d\d), \d{4}|, (?:Inc|Ltd|LLC|Co|Corp|Jr|Sr)\b)"
    r"[,;] (?:and )?|[，；、]"
)
_LAST_BREAK = re.compile(r" and |(?<=..)(?:以及|(?<![共昭])和|与)(?=..)")
_IN_QUOTES = re.compile('["“《]([^"“”《》]+?),?["”》]')
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+[+#]*")
_BARE_NUMBER = re.compile(r"-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*[1-9])?")
# "3,5" may be one number or two.
_DECIMAL_COMMA = re.compile(r"\d,\d\d?(?!\d)")
_LONGEST_MISFIT = 300
_BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}


def add_values(request: pb.AnalyzeRequest, reply: pb.AnalyzeResponse) -> None:
    """Gives each answer its value, and each row that was found that of its name."""
    for wanted, answer in zip(request.wanted, reply.answers, strict=False):
        if wanted.form.is_name:
            _spell_name(wanted.subject, answer, reply)
        if not (wanted.HasField("form") and answer.text):
            continue
        titled = any(source.title == answer.text for source in request.sources)
        if (value := _value(answer, wanted, titled=titled)) is not None:
            answer.value.CopyFrom(_message(value))
        else:
            misfit = one_line(answer.text, _LONGEST_MISFIT)
            answer.gaps.insert(0, Phrases(request.plan.language)("field.mismatch", answer=misfit))
    for finding in reply.findings if request.goal == pb.GOAL_ROWS and request.wanted else ():
        if (value := _scalar(finding.subject, request.wanted[0])) is not None:
            finding.value.CopyFrom(_message(value))


def _spell_name(name: str, answer: pb.ShortAnswer, reply: pb.AnalyzeResponse) -> None:
    """The subject's name is in the question already, and counts if the quotes of any value use it."""
    for other in (each for each in (answer, *reply.answers) if each.text):
        said = evidence_text(quote for link in other.chain for quote in link.quotes)
        if found := re.search(re.escape(other.entity or name), said, re.IGNORECASE):
            answer.CopyFrom(pb.ShortAnswer(text=found[0], chain=other.chain, signals=other.signals))
            return


def _value(answer: pb.ShortAnswer, wanted: pb.WantedValue, *, titled: bool) -> Scalar | list[Scalar] | None:
    """`titled` is for "Pride and Prejudice", which is one item, as the title of a source shows."""
    form = wanted.form
    # An option, an address or a link is a type of its own, so a sentence with just one of them gives it.
    in_a_row = any(quote.kind == pb.BLOCK_KIND_TABLE for link in answer.chain for quote in link.quotes)
    is_picked = form.type == "string" and (form.options or form.format in _FORMATS) and not in_a_row
    if answer.whole and not is_picked:
        return None
    if not form.list:
        return _scalar(answer.text, wanted)
    if is_picked and form.options:
        return options_in(answer.text, _node(form)) or None
    values = (_scalar(piece, wanted) for piece in ([answer.text] if titled else split_list(answer.text)))
    return list(dict.fromkeys(value for value in values if value is not None)) or None


def _scalar(text: str, wanted: pb.WantedValue) -> Scalar | None:
    node, measure = _node(wanted.form), Measure()
    for label in wanted.form.labels:
        measure |= read_label(label).measure
    if not node.type:
        number = coerce(text, Node("number")) if _BARE_NUMBER.fullmatch(text) else None
        return coerce(text, Node("string")) if number is None else number
    return coerce(text, node, is_year=wanted.type == pb.VALUE_TYPE_YEAR, measure=measure)


def _message(value: Any) -> Value:
    return ParseDict(value, Value())


def _node(form: pb.ValueForm) -> Node:
    options = tuple(MessageToDict(form.options))
    return Node(form.type, description="\n".join(form.labels), options=options, format=form.format, bounds=form.bounds)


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
    if len(quantities) != 1 or _DECIMAL_COMMA.search(answer) or (exact := quantities[0].converted(measure)) is None:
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
