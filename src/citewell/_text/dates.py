"""Finds the dates and years of a text."""

import re

from citewell._text.lexicons import either

_MONTH, _DAY = either("dates.month"), either("dates.day")
YEAR = re.compile(r"(?<![0-9.,])(?:1[0-9]{3}|20[0-9]{2})(?![0-9]|[,.][0-9])")
_DATE = (
    rf"\b(?:{_DAY} (?:of )?)?{_MONTH}(?![a-z])(?: {_DAY}\b)?(?:,? [0-9]{{4}})?"
    r"|(?<![\w.])(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4})(?![0-9])"
    rf"|{either('dates.other')}|\b[0-9]{{1,2}}:[0-9]{{2}}"
)
_PATTERNS = {False: re.compile(_DATE), True: re.compile(f"{_DATE}|{YEAR.pattern}")}


def date_spans(text: str, *, bare_years: bool = True) -> list[tuple[int, int]]:
    """Days, months, years, decades, centuries, weekdays and times of day."""
    return [match.span() for match in _PATTERNS[bare_years].finditer(text)]
