"""Completes what a document says of itself, in any format: its title, its date and whether it is in force."""

import re

from citewell import v1 as pb
from citewell._text.status import NOT_IN_FORCE, OPENING, stated_status, status_in_title

from ..documents import Document
from .dates import parse_date

# Fields as in a mail's header, which open RFCs, proposals and many memos.
_HEADER = re.compile(r"\s*((?::?[\w-]{2,30}:[^\n]*\n(?:[ \t]+\S[^\n]*\n)*){2,})")
_FIELD = re.compile(r"^:?([\w-]+):[ \t]*(\S.*(?:\n[ \t]+.*)*)", re.MULTILINE)
_DATE_FIELDS = ("updated", "last-modified", "revised", "effective", "date", "created")


def identify(document: Document) -> None:
    header = _HEADER.match(document.text[:OPENING])
    named = [(name, " ".join(value.split())) for name, value in _FIELD.findall(header[1] if header else "")]
    fields = {name.lower(): value for name, value in named}
    if "title" in fields and not document.title:
        # The first field of a numbered series gives the number.
        number = f"{' '.join(named[0])}: " if named[0][1].isdigit() else ""
        document.title = number + fields["title"].replace("`", "").replace("\\", "")
    dates = (
        parse_date(fields.get(name, "").replace("-", " ")) or parse_date(fields.get(name, "")) for name in _DATE_FIELDS
    )
    document.published = document.published or next(filter(None, dates), None)

    stated = stated_status(document.text)
    said = [document.status, status_in_title(document.title), stated.status if stated else document.status]
    document.status = next((status for status in said if status in NOT_IN_FORCE), max(said))
    if stated and stated.status in NOT_IN_FORCE and document.passages and stated.end <= document.passages[0].start:
        # Front matter is in no passage, but a report must be able to quote this line of it.
        passage = pb.Passage(text=document.text[stated.start : stated.end], start=stated.start, end=stated.end)
        passage.blocks.add(kind=pb.BLOCK_KIND_PARAGRAPH, start=stated.start, end=stated.end)
        document.passages.insert(0, passage)
