"""Reads what a label says of its figures: "timeout_ms", "Revenue (USD millions)", "月费（元）"."""

import re
from dataclasses import dataclass, replace

from citewell._text.amounts import SCALES
from citewell._text.lexicons import either, pattern, table
from citewell._text.terms import UNSPACED
from citewell._text.units import ANY_CURRENCY, ANY_UNIT, Unit, unit_spelled

_POWERS = SCALES | {"千": 3}
_SHORT_POWERS = {"k": 3, "000": 3, "m": 6, "mn": 6, "mm": 6, "b": 9, "bn": 9}
_POWER = re.compile(
    r"\b(?P<word>thousand|million|billion|trillion)s?\b|(?P<han>百万|[千万亿])(?=[元美欧港日人吨件台辆户个份）)]|平方|$)"
    r"|(?:(?<=[$€£¥'’])|(?<=[$€£¥] )|(?<=[A-Z]{3} )|(?<=\())(?P<short>k|000|mn|bn)s?\b"
    r"|(?:(?<=[$€£¥])|(?<=[$€£¥] )|(?<=USD |EUR |GBP |usd |eur |gbp ))(?P<letter>mm?|b|k)\b|\b(?P<last>k|mn|bn)$",
    re.IGNORECASE,
)
_PERIODS = table("measures.periods")
_PERIOD = re.compile(
    rf"(?:\bper |/ ?|每)(?P<unit>{ANY_UNIT})|\b(?P<word>{'|'.join(_PERIODS)})\b|(?P<han>[日周月年])(?=[费薪租均])",
    re.IGNORECASE,
)
_LIMIT = re.compile(f"(?P<upper>{either('measures.maximum')})|{either('measures.minimum')}", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"[(（\[]([^()（）\[\]]{1,60})[)）\]]")
_UNIT = re.compile(rf"(?<![A-Za-z0-9'’])(?:{ANY_CURRENCY}|{ANY_UNIT})")
_ANNOUNCED = re.compile(f"{either('measures.announcing')} ?$", re.IGNORECASE)
# Any one letter is too: "t-shirt".
_ALSO_A_WORD = re.compile(rf"{either('measures.also_a_word')}|\w", re.IGNORECASE)
_ALSO_AN_ENDING = pattern("measures.also_an_ending")


@dataclass(frozen=True)
class Measure:
    unit: Unit | None = None
    # The figures are in thousands if it is 3.
    power: int = 0
    # The period of a rate.
    per: Unit | None = None
    # 1 if the figures are upper limits, -1 if they are lower ones.
    limit: int = 0

    def __or__(self, other: "Measure") -> "Measure":
        return Measure(
            self.unit or other.unit, self.power or other.power, self.per or other.per, self.limit or other.limit
        )


@dataclass(frozen=True)
class Label:
    # Without its unit, scale and brackets.
    name: str
    measure: Measure
    # The unit as the label spells it.
    spelling: str = ""


def read_label(label: str) -> Label:
    """A unit counts if it is announced ("in days"), stands in brackets or last, or can be no other word."""
    text = " ".join(re.sub("_|(?<=[a-z]{2})(?=[A-Z])", " ", label[:1000]).split())
    text = re.sub(r"\b([kmKM])(?i:(usd|eur|gbp))\b", r"\2 \1", text)
    measure = Measure()
    if found := _PERIOD.search(text):
        per = unit_spelled(found["unit"] or found["han"] or _PERIODS.get(found["word"].lower(), ""))
        if found["unit"] and _UNIT.fullmatch(f"{text[: found.start()].rpartition(' ')[2].lstrip('(（[')}{found[0]}"):
            per = None  # "km/h" is one unit.
        measure = Measure(per=per)
        text = _blanked(text, found) if per else text
    if found := _POWER.search(text):
        power = (_POWERS | _SHORT_POWERS).get(found[found.lastgroup or 0].lower(), 0)
        measure, text = replace(measure, power=power), _blanked(text, found)
    stated = [(rank, found) for found in _UNIT.finditer(text) if (rank := _standing(text, found))]
    spelling = ""
    if stated:
        _, found = max(stated, key=lambda pair: pair[0])
        spelling, text = found[0], _blanked(text, found)
        measure = replace(measure, unit=unit_spelled(spelling))
    if found := _LIMIT.search(text):
        measure = replace(measure, limit=1 if found["upper"] else -1)
    name = re.sub(r"(?:\bin|\bof)?[\s,:/-]*$", "", _IN_BRACKETS.sub(" ", text))
    return Label(" ".join(name.split()), measure, spelling)


def _blanked(text: str, found: re.Match[str]) -> str:
    return f"{text[: found.start()]}{' ' * len(found[0])}{text[found.end() :]}"


def _standing(text: str, found: re.Match[str]) -> int:
    """How surely these letters are the label's unit. 0 if they are not."""
    before, after, spelling = text[: found.start()], text[found.end() :].strip(), found[0]
    if re.search(r"\d[ -]?$", before):
        return 0  # "Sales over 12 months" are not in months.
    is_han = re.match(f"[{UNSPACED}]", spelling) is not None
    if before.rstrip().endswith(tuple("(（[")) and after.startswith(tuple(")）],，/")):
        return 3
    if _ANNOUNCED.search(before.rstrip()) and (is_han or not after[:1].isalnum() or len(spelling) > 3):
        return 3
    if is_han:
        is_last = not after and (before.endswith(" ") or not _ALSO_AN_ENDING.fullmatch(spelling))
        return 2 if after.startswith("数") or is_last else 0
    if not after.strip(".)]"):
        return 0 if _ALSO_AN_ENDING.fullmatch(spelling) or not (before.strip() or len(spelling) > 3) else 2
    return 0 if _ALSO_A_WORD.fullmatch(spelling) else 1
