"""Makes any text fit for a page, and measures it where no font is at hand."""

import re
import unicodedata
from collections.abc import Iterator

# What XML forbids, and what would reorder the text around it.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
_LINE_END = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
# A wide character may be broken after; closing punctuation stays with it.
_UNIT = re.compile(r" ?(?:[\u2e80-\ud7ff\uf900-\uffef]|[^ \u2e80-\ud7ff\uf900-\uffef]{1,24})[，。、；：！？）》”]{0,3}")


def lines(text: str) -> str:
    """The text with its line breaks, and without controls."""
    return _UNPRINTABLE.sub("", _LINE_END.sub("\n", text)).expandtabs(4)


def line(text: str) -> str:
    return " ".join(lines(text).split())


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def width(text: str) -> float:
    """In ems of a common sans-serif font, erring on the wide side."""
    return sum(map(_width, text))


def _width(character: str) -> float:
    if is_wide(character) or character in "mwMW@%—…":
        return 1
    if character in " .,:;'!|ijlft()[]-/":
        return 0.34
    return 0.72 if character.isupper() else 0.59


def longest_word(text: str) -> float:
    """The width of the longest stretch that has no place for a line break."""
    return max((width(unit.strip()) for unit in _UNIT.findall(text)), default=0)


def wrapped(text: str, ems: float, most_lines: int) -> list[str]:
    """Lines of at most that width. The last ends in an ellipsis if text is left over."""
    rows = [""]
    for unit in _units(line(text), ems):
        if rows[-1] and width(rows[-1] + unit) > ems:
            if len(rows) == most_lines:
                return [*rows[:-1], _with_ellipsis(rows[-1] + unit, ems)]
            rows.append(unit.lstrip())
        else:
            rows[-1] += unit
    return rows


def _units(text: str, ems: float) -> Iterator[str]:
    for match in _UNIT.finditer(text):
        yield from match[0] if width(match[0]) > ems else [match[0]]


def _with_ellipsis(text: str, ems: float) -> str:
    while text and width(text) + 1 > ems:
        text = text[:-1]
    return text.rstrip() + "…"
