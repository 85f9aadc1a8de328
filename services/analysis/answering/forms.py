"""Finds the dates, numbers and names in a sentence."""

import re

from .names import find_names
from .question import Form

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_HAN = "[零〇一二两三四五六七八九十百千万亿]"
YEAR = re.compile(r"(?<![0-9.,])(?:1[0-9]{3}|20[0-9]{2})(?![0-9]|,[0-9])")
_NUMBER_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen|twenty"
_PATTERNS = {
    Form.YEAR: re.compile(rf"(?:公元前?)?[0-9]{{1,4}}年|{YEAR.pattern}|\b[0-9]{{1,3}} (?:BC|AD|BCE|CE)\b"),
    Form.DATE: re.compile(
        rf"[0-9]{{1,4}}年(?:[0-9]{{1,2}}月(?:[0-9]{{1,2}}日)?|代)?|[0-9]{{1,2}}月[0-9]{{1,2}}日|[0-9]{{1,2}}世纪"
        rf"|\b(?:[0-9]{{1,2}} )?{_MONTH}(?: [0-9]{{1,2}}\b)?(?:,? [0-9]{{4}})?|[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}"
        rf"|{YEAR.pattern}s?|\b\w{{1,12}} century|\b[0-9]{{1,2}}:[0-9]{{2}}"
        r"|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?"
    ),
    Form.NUMBER: re.compile(
        rf"(?:[0-9][0-9.,]{{0,20}}[万亿]?|{_HAN}{{1,10}})[余多]?"
        "(?:平方公里|平方米|公里|千米|厘米|毫米|公尺|公斤|公顷|个?小时|分钟|个月|个?星期|个?工作日|[个名人位次种座条项年天岁米吨元家部集层所站])"
        r"|[$€£]?(?<![A-Za-z0-9])[0-9](?:[0-9.,]{0,20}[0-9])?(?: ?%| (?:thousand|million|billion|trillion))?"
        rf"|\b(?:{_NUMBER_WORDS}|(?:thir|for|fif|six|seven|eigh|nine)ty|hundreds?|thousands?|twice|dozen)\b",
        re.IGNORECASE,
    ),
}


def spans_of(form: Form, text: str) -> list[tuple[int, int]]:
    """For Form.ANY, the names."""
    if form in _PATTERNS:
        return [match.span() for match in _PATTERNS[form].finditer(text)]
    return [(name.start, name.end) for name in find_names(text)]


def has_form(form: Form, text: str) -> bool:
    if form in _PATTERNS:
        return _PATTERNS[form].search(text) is not None
    return form is Form.ANY or not text.islower()
