"""Finds where a document says whether it is in force."""

import re
from functools import cache
from typing import NamedTuple

from citewell import v1 as pb
from citewell._text.lexicons import either

# A document says it within so many characters of its start.
OPENING = 2000
NOT_IN_FORCE = {
    pb.DOCUMENT_STATUS_DRAFT,
    pb.DOCUMENT_STATUS_SUPERSEDED,
    pb.DOCUMENT_STATUS_REJECTED,
    pb.DOCUMENT_STATUS_RETRACTED,
    pb.DOCUMENT_STATUS_WITHDRAWN,
}
_NAMES = ("current", "draft", "superseded", "rejected", "retracted", "withdrawn")
_MARKS = r"""[ \t>#*_:|!\[("'⚠️-]{0,12}"""
_REST = r"(?:[^\n.。|]|\.(?=\w)){0,200}[.。]?"


class Stated(NamedTuple):
    status: pb.DocumentStatus.ValueType
    start: int
    end: int


def status_named(word: str) -> pb.DocumentStatus.ValueType:
    found = _patterns()[0].fullmatch(word.strip())
    return _status(found) if found else pb.DOCUMENT_STATUS_UNSPECIFIED


def status_in_title(title: str) -> pb.DocumentStatus.ValueType:
    """As in "RETRACTED: A study" and "Travel policy (draft)"."""
    marks = re.findall(r"^([A-Z ]{5,20})[:–—-]|[\[(（【]([^\])）】]{2,20})[\])）】]", title)
    return next(filter(None, (status_named(before or inside) for before, inside in marks)), status_named(""))


def stated_status(text: str) -> Stated | None:
    """By a banner, a sentence about the document itself, or a field. Several status fields are a list of records."""
    _, banner, successor, field = _patterns()
    text = re.sub(r"(?s)```.*?(?:```|\Z)", lambda code: " " * len(code[0]), text[:OPENING])
    said = [Stated(_status(found), *found.span("all")) for found in banner.finditer(text)]
    fields = [Stated(_status(found), *found.span("all")) for found in field.finditer(text)]
    said += fields if len(fields) == 1 else []
    said += [Stated(pb.DOCUMENT_STATUS_SUPERSEDED, *found.span("all")) for found in successor.finditer(text)]
    return next((one for one in said if one.status in NOT_IN_FORCE), said[0] if said else None)


def _status(found: re.Match[str]) -> pb.DocumentStatus.ValueType:
    return pb.DocumentStatus.Value(f"DOCUMENT_STATUS_{next(name for name in _NAMES if found[name]).upper()}")


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    word = "(?:" + "|".join(f"(?P<{name}>{either(f'status.{name}')})" for name in _NAMES) + ")(?![a-z])"
    # A banner is in capitals and stands apart: "DRAFT BEER" is none.
    capitals = r"(?-i:(?=[A-Z]{5}))"
    apart = r"(?=[*_\])]*(?:$|[:.,–—]| [-–—(]| (?:by|on|as of|in) ))"
    forms = (
        word,
        rf"^{_MARKS}(?:\w+[*_]*:[*_ ]*)?(?P<all>(?:{either('status.itself')}|(?P<banner>{capitals})){word}"
        rf"(?(banner){apart}){_REST})",
        rf"^{_MARKS}(?P<all>{either('status.successor')}[*_]*:[*_ ]*(?!none|n/a|null)\w{_REST})",
        rf"^{_MARKS}(?P<all>{either('status.field')}[*_ ]*[:：=|\n][\s*_:=\"'-]{{0,20}}{word}{_REST})",
    )
    return tuple(re.compile(form, re.IGNORECASE | re.MULTILINE) for form in forms)
