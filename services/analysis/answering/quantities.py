"""Reads the dates and amounts that a question compares."""

import re
from collections.abc import Sequence

from citewell._text.dates import YEAR
from citewell._text.figures import find_figures
from citewell._text.terms import terms

from ..units import Unit

_EARLIER = "first|earlier|earliest|older|oldest|sooner"
_LATER = "later|latest|last|younger|youngest|newer|newest|recent|recently"
_MORE = "more|most|larger|largest|bigger|biggest|higher|highest|taller|tallest|longer|longest|greater|heavier"
_LESS = "fewer|fewest|less|least|smaller|smallest|shorter|shortest|lower|lowest|lighter|cheaper"
DIRECTION_TERMS = frozenset(terms(" ".join([_EARLIER, _LATER, _MORE, _LESS]).replace("|", " ")))
_IN_TIME = re.compile(rf"\b(?:({_EARLIER})|{_LATER})\b|([更较最]早|先|年长)|[更较最][晚新]|年轻", re.IGNORECASE)
_IN_AMOUNT = re.compile(
    rf"\b(?:({_LESS})|{_MORE})\b(?! than \d)|([更较最][少小短低])|[更较最][多大长高]", re.IGNORECASE
)
_DEATH = re.compile(r"\b(?:died?|death)\b|去世|逝世", re.IGNORECASE)
_UNIT_CHARACTERS = 30
_UNITS = frozenset(
    terms(
        "m metres meters km kilometres kilometers cm mm feet ft miles square acres hectares kg tonnes pounds "
        "seconds minutes hours days weeks months years MB GB TB 米 公里 千米 公斤 平方 公顷 分钟 小时 天"
    )
)

Valued = tuple[float, Unit]


def compared(question: str, wanted: set[str], sides: Sequence[Sequence[Unit]]) -> tuple[int, list[Unit]] | None:
    """Which side wins, and the sentence that gives each one's value. None if the values cannot be read."""
    values: list[Valued | None] = []
    if direction := _IN_TIME.search(question):
        values = [year_of(question, wanted, units) for units in sides]
    elif direction := _IN_AMOUNT.search(question):
        values = _amounts(wanted, sides)
    found = [value for value in values if value]
    if direction is None or len(found) < 2 or found[0][0] == found[1][0]:
        return None
    wants_the_lower = bool(direction[1] or direction[2])
    return int((found[1][0] < found[0][0]) == wants_the_lower), [unit for _, unit in found]


def year_of(question: str, wanted: set[str], units: Sequence[Unit]) -> Valued | None:
    """The year of the event asked about. A text on a person or a work opens with the year of its birth."""
    dated = [unit for unit in units if YEAR.search(unit.text)]
    if not dated:
        return None
    if _DEATH.search(question):
        unit = next((unit for unit in dated if _DEATH.search(unit.text)), dated[0])
        years = YEAR.findall(unit.text)[:2]
        return (int(years[-1]), unit) if len(years) > 1 or _DEATH.search(unit.text) else None
    unit = dated[0] if dated[0] is units[0] else max(dated, key=lambda unit: len(wanted & unit.terms))
    return int(YEAR.findall(unit.text)[0]), unit


def _amounts(wanted: set[str], sides: Sequence[Sequence[Unit]]) -> list[Valued | None]:
    """Only figures that count the same thing can be compared: what the question names, or else a shared unit."""
    measures = [_measures(units) for units in sides]
    shared = [term for term in measures[0] if term in measures[1]]
    named = [term for term in shared if term in wanted]
    units = [term for term in shared if term in _UNITS and measures[0][term][0] == measures[1][term][0] == 0]
    term = next(iter(named or units), None)
    return [side[term][1] for side in measures] if term else []


def _measures(units: Sequence[Unit]) -> dict[str, tuple[int, Valued]]:
    """For each word near a figure: how far it stands from the closest one, and that figure."""
    measures: dict[str, tuple[int, Valued]] = {}
    for unit in units:
        for figure in find_figures(unit.text):
            if YEAR.fullmatch(unit.text[figure.start : figure.end]) or not re.fullmatch(r"\d+(\.\d+)?", figure.value):
                continue
            after = terms(unit.text[figure.end : figure.end + _UNIT_CHARACTERS], parts=False)[:3]
            before = terms(unit.text[max(0, figure.start - _UNIT_CHARACTERS) : figure.start], parts=False)[:-3:-1]
            for distance, term in (*enumerate(after), *enumerate(before, 1)):
                if term not in measures or distance < measures[term][0]:
                    measures[term] = distance, (float(figure.value), unit)
    return measures
