"""Knows the sections that reports on any subject have, by their headings."""

import re

from citewell import v1 as pb
from citewell._text.lexicons import lexicons, pattern

_NUMERAL = "[一二三四五六七八九十百零〇\\d]{1,4}"
_PART = r"(?i:chapter|section|part|appendix|annex)"
# "Chapter 2", "第二节".
LABEL = re.compile(
    rf"{_PART} (?:\d{{1,3}}|[IVX]{{1,5}}|[A-Z])\b|第{_NUMERAL}(?:[章节節篇]|部分)|附[录錄] ?[A-Z一二三四五\d]"
)
_NUMBERING = re.compile(
    rf"(?:(?:{LABEL.pattern})[ .:：、–—-]*|(?:\d{{1,2}}(?:\.\d{{1,2}})+\.?|(?:\d{{1,2}}|[IVX]{{1,5}}|[A-Za-z])[.)]) +"
    rf"|\d{{1,2}} +(?=[A-Z\u4e00-\u9fff])|\d{{1,2}}(?:\.\d{{1,2}})*[.．]?(?=[\u4e00-\u9fff])(?![年月日个名])"
    rf"|{_NUMERAL}[、．] *|[（(]{_NUMERAL}[)）] *)"
)
_KINDS = tuple(lexicons()["en"]["sections"])
_SECTION_KINDS = {
    "summary": pb.SECTION_KIND_SUMMARY,
    "conclusion": pb.SECTION_KIND_SUMMARY,
    "advice": pb.SECTION_KIND_RECOMMENDATION,
    "references": pb.SECTION_KIND_REFERENCES,
}
# They frame a report, and are not what it is written for.
FRAMING = frozenset(_KINDS) - {"findings", "discussion", "risks", "advice", "conclusion"}


def unnumbered(heading: str) -> str:
    number = _NUMBERING.match(heading)
    return (heading[number.end() :] if number else "") or heading


def kind_of(heading: str) -> str:
    """Empty for a heading that names a topic."""
    bare = unnumbered(heading).strip(" :：.")
    return next((kind for kind in _KINDS if pattern(f"sections.{kind}").fullmatch(bare)), "")


def section_kind(heading: str) -> pb.SectionKind.ValueType:
    """What a section of the caller's own outline is made from, if its heading tells."""
    return _SECTION_KINDS.get(kind_of(heading), pb.SECTION_KIND_UNSPECIFIED)
