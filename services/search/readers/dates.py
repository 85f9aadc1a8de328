"""Dates that documents state about themselves."""

import re
from datetime import UTC, datetime

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
# 01/02/2024 is missing on purpose: nothing tells the day from the month.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?<!\d)(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d{1,2}) ?[-/.月] ?(?P<day>\d{1,2})",
        r"^(?:D:)?(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\d{4}|\d{6})?(?!\d)",
        rf"\b{_MONTH} {_DAY},? (?P<year>\d{{4}})",
        rf"\b{_DAY}\.? {_MONTH},? (?P<year>\d{{4}})",
        r"\b(?P<day>\d{1,2})\.(?P<month>\d{1,2})\.(?P<year>\d{4})",
    )
]
_DATE_LINE = re.compile(
    r"(?:\b[Ll]ast (?:[Uu]pdated?|[Mm]odified|edited|revised)|\b(?:Updated|Published|Posted)|^Date"
    r"|(?:更新|发布|发表|修改)(?:时间|日期|于))(?: on| at)?[:： ]{0,3}(?:[A-Z][a-z]{2,8}, )?(?=(.{6,30}))",
    re.MULTILINE,
)


def parse_date(text: str, *, at_start: bool = False) -> datetime | None:
    text = " ".join(text[:100].split())
    for form in _FORMS:
        if found := form.match(text) if at_start else form.search(text):
            month = found["month"].lower()
            number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
            try:
                date = datetime(int(found["year"]), number, int(found["day"]), tzinfo=UTC)
            except ValueError:
                continue
            # Software writes year 1, 1601 or the start of 1970 for "unknown".
            if 1700 < date.year < 2200 and date.timestamp() != 0:
                return date
    return None


def stated_date(text: str) -> datetime | None:
    """The date of a line like "Last updated on 3 May 2024", near either end of the text."""
    ends = text if len(text) < 3000 else f"{text[:1500]}\n{text[-1500:]}"
    return next(filter(None, (parse_date(line[1], at_start=True) for line in _DATE_LINE.finditer(ends))), None)
