"""The cited sources as BibTeX."""

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import quote

from citewell import v1 as pb
from citewell._text.terms import STOP_WORDS

from .document import Document, Reference
from .text import line

# BibTeX counts even an escaped brace, so braces are spelled out.
_TEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_"}
    | {
        character: f"{{\\text{name}}}"
        for character, name in (
            ("\\", "backslash"),
            ("{", "braceleft"),
            ("}", "braceright"),
            ("~", "asciitilde"),
            ("^", "asciicircum"),
            ("<", "less"),
            (">", "greater"),
            ("|", "bar"),
        )
    }
)
# The kind of entry, and the field that names the venue.
_ENTRIES = {
    pb.WORK_TYPE_JOURNAL_ARTICLE: ("article", "journal"),
    pb.WORK_TYPE_CONFERENCE_PAPER: ("inproceedings", "booktitle"),
    pb.WORK_TYPE_BOOK: ("book", "publisher"),
}
_OTHER = ("misc", "howpublished")


def as_bibtex(document: Document) -> str:
    entries, keys = [], set[str]()
    for reference in document.references:
        key = _key(reference)
        keys.add(key := f"{key}-{reference.number}" if key in keys else key)
        signals = reference.source.signals
        kind, venue_field = _ENTRIES.get(signals.work_type, _OTHER) if signals.venue else _OTHER
        fields = "".join(f"  {name} = {{{value}}},\n" for name, value in _fields(reference, venue_field) if value)
        entries.append(f"@{kind}{{{key},\n{fields}}}\n")
    return "\n".join(entries) or "% The report cites no source.\n"


def _fields(reference: Reference, venue_field: str) -> Iterator[tuple[str, str]]:
    source = reference.source
    yield "author", " and ".join(_author(name) for name in map(line, source.authors) if name)
    # The second pair of braces keeps its capitals.
    yield "title", f"{{{_tex(reference.title)}}}"
    yield venue_field, _tex(source.signals.venue)
    yield "year", _year(source)
    yield "doi", _verbatim(source.signals.doi)
    yield "url", _verbatim(reference.link)
    if source.HasField("snapshot_time"):
        yield "urldate", source.snapshot_time.ToDatetime().date().isoformat()
    yield "note", "" if reference.link else _tex(reference.address)


def _tex(text: str) -> str:
    return line(text).translate(_TEX)


def _verbatim(address: str) -> str:
    """Styles pass these fields to TeX as they are."""
    return quote(address, safe="%/:?#@!&'()*+,;=[]")


def _author(name: str) -> str:
    is_one_person = name.count(",") < 2 and not name.endswith(",") and "and" not in name.lower().split()
    return _tex(name) if is_one_person else f"{{{_tex(name)}}}"


def _year(source: pb.Source) -> str:
    return str(source.publish_time.ToDatetime().year) if source.HasField("publish_time") else ""


def _key(reference: Reference) -> str:
    """Such as "lovelace1843notes"."""
    source = reference.source
    family_name = _ascii_words(source.authors[0].partition(",")[0])[-1:] if source.authors else []
    title = [word for word in _ascii_words(reference.title) if word not in STOP_WORDS][: 1 if family_name else 2]
    return "".join([*family_name, _year(source), *title]) if family_name or title else f"source{reference.number}"


def _ascii_words(text: str) -> list[str]:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall("[a-z][a-z0-9]{0,19}", unaccented.lower())
