"""Finds the dates and years of a text."""

import re

_MONTH = (
    "(?:January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.?(?= \d))"
)
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th)?"
YEAR = re.compile(r"(?<![0-9.,])(?:1[0-9]{3}|20[0-9]{2})(?![0-9]|[,.][0-9])")
_DATE = (
    r"(?:公元前?[0-9]{1,4}|(?<![0-9])[0-9]{3,4}|[〇零一二三四五六七八九]{4})年(?:[0-9]{1,2}月(?:[0-9]{1,2}[日号])?|代)?"
    r"|[0-9]{1,2}月[0-9]{1,2}[日号]|[0-9]{1,2}世纪(?:[0-9]0年代)?"
    rf"|\b(?:{_DAY} (?:of )?)?{_MONTH}(?![a-z])(?: {_DAY}\b)?(?:,? [0-9]{{4}})?"
    r"|(?<![\w.])(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4})(?![0-9])"
    r"|\b(?:1[0-9]|20)[0-9]0s\b|\b\w{1,12} century|\b[0-9]{1,4} (?:BCE?|AD|CE)\b|\b[0-9]{1,2}:[0-9]{2}"
    r"|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?"
)
_PATTERNS = {False: re.compile(_DATE), True: re.compile(f"{_DATE}|{YEAR.pattern}")}


def date_spans(text: str, *, bare_years: bool = True) -> list[tuple[int, int]]:
    """Days, months, years, decades, centuries, weekdays and times of day."""
    return [match.span() for match in _PATTERNS[bare_years].finditer(text)]
