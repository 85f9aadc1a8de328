"""The tables that `citewell kb list` prints."""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote

from citewell import v1 as pb

_WIDEST_COLUMN = 80
_ENCODED_LETTERS = re.compile("(?:%[89A-F][0-9A-F])+")


def of_bases(bases: Sequence[pb.KnowledgeBase]) -> list[str]:
    return _aligned([("NAME", "TIER", "DOCUMENTS", "PASSAGES", "VECTORS", "NOTES"), *map(_base_row, bases)])


def of_documents(documents: Sequence[pb.KnowledgeDocument]) -> list[str]:
    """What went wrong with a document stands on lines of its own below it."""
    header, *rows = _aligned([("PASSAGES", "SOURCE", "TITLE"), *map(_document_row, documents)])
    lines = [header]
    for row, document in zip(rows, documents, strict=True):
        notes = [document.problem, *(warning.message for warning in document.warnings)]
        lines += [row, *(f"  ! {note}" for note in notes if note)]
    return lines


def _base_row(base: pb.KnowledgeBase) -> tuple[str, ...]:
    notes = [f"{base.unreadable_count:,} unreadable" if base.unreadable_count else "", base.description]
    counts = (f"{count:,}" for count in (base.tier, base.document_count, base.passage_count, base.vector_count))
    return base.name, *counts, "; ".join(filter(None, [*notes, base.embedding_model]))


def _document_row(document: pb.KnowledgeDocument) -> tuple[str, ...]:
    return "unreadable" if document.problem else f"{document.passage_count:,}", _readable(document.uri), document.title


def _readable(uri: str) -> str:
    """A file's path, or a URL with its letters decoded, unless that cannot be printed. `kb remove` takes either."""
    if uri.startswith("file:///"):
        text = unquote(re.sub("^file://(/(?=[A-Za-z]:))?", "", uri), errors="surrogateescape")
    else:
        text = _ENCODED_LETTERS.sub(lambda found: unquote(found[0], errors="surrogateescape"), uri)
    return text if text.isprintable() else uri


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [min(_WIDEST_COLUMN, max(map(_width, column))) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
