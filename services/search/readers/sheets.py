"""Rows of cells, as people keep them: perhaps with a title above the header and notes below."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from citewell._server.file_formats import MAX_FILE_BYTES
from citewell._text.file_errors import damaged

from ..documents import Document
from .writer import Writer

_SEPARATORS = "\t;,|"
# What stands before the tab of an indented line or a list's item.
_INDENT_OR_MARK = re.compile(r"\W?|\(?\w{1,3}[.)]|\[\d+\]")
_FIGURE = re.compile(r"\W{0,3}\d[\d.,' ]*(?:[eE][-+]?\d+)?\W{0,3}")
_YEAR = re.compile(r"(?:19|20)\d\d")

Row = list[str]


def read_csv(text: str) -> Document:
    csv.field_size_limit(MAX_FILE_BYTES)
    if fenced := re.fullmatch(r"\s*```\w*\n(.*)\n```\s*", text, re.DOTALL):
        text = fenced[1]
    # Excel's own way to name the separator.
    if named := re.match(r'"?sep=(.)"?[,;]*\n', text, re.IGNORECASE):
        separator, text = named[1], text[named.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text[:100_000], candidate))
    # If this line comes back inside a cell, a quotation mark was left open and has swallowed the rows after it.
    *rows, last = map(_unless_blank, _rows(f"{text}\n\0", separator))
    if last != ["\0"]:
        raise damaged(f"a quotation mark in row {len(rows) + 1} is never closed")
    writer = Writer()
    write_sheet(writer, rows)
    return writer.document()


def read_tabbed(text: str) -> Document | None:
    """A spreadsheet that was saved as text, as Excel's "Unicode Text" is. None for any other text."""
    if "\t" not in text:
        return None
    csv.field_size_limit(MAX_FILE_BYTES)
    *rows, last = map(_unless_blank, _rows(f"{text}\n\0", "\t"))
    filled = list(filter(None, rows))
    wide = [row for row in filled if sum(not _INDENT_OR_MARK.fullmatch(cell.strip()) for cell in row) > 1]
    width, _ = max(Counter(map(len, wide)).items(), key=lambda entry: entry[1], default=(0, 0))
    fitting = sum(len(row) == width for row in filled)
    # One line, or one in five, may be a title or a note.
    if last != ["\0"] or len(wide) < max(2, len(filled) // 4) or len(filled) - fitting > max(1, len(filled) // 5):
        return None
    writer = Writer()
    write_sheet(writer, rows)
    return writer.document()


def write_sheet(writer: Writer, rows: list[Row]) -> None:
    # One empty row will do for a million.
    rows = [row for above, row in pairwise([[], *rows]) if row or above]
    first = _first_header(rows)
    start = 0
    for caption, header in [*_later_headers(rows, first), (len(rows), len(rows))]:
        for row in rows[start:first]:
            writer.paragraph(" ".join(row))
        writer.table(_with_one_header(rows[first:caption]))
        start, first = caption, header


def is_figure(cell: str) -> bool:
    """A year is none, since it may head a column."""
    return bool(_FIGURE.fullmatch(cell.strip())) and not _YEAR.fullmatch(cell.strip())


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row) if cell.strip()]


def _first_header(rows: list[Row]) -> int:
    wide = list(islice((number for number, row in enumerate(rows) if len(_filled(row)) > 1), 6))
    first = wide[0] if wide else 0
    # "Exported | 3 May" above an empty row is no header for a wider table. One that lacks only its corner is.
    for number in wide[1:]:
        filled = _filled(rows[number])
        is_wider = not rows[number - 1] and len(filled) > max(len(_filled(row)) for row in rows[:number])
        is_headed = _filled(rows[first]) == filled[1:]
        if is_wider and not is_headed and (len(_filled(rows[first])) == 2 or not any(map(is_figure, rows[number]))):
            first = number
    return first


def _later_headers(rows: list[Row], first: int) -> Iterator[tuple[int, int]]:
    """Where each further table's caption starts, and where its header is. An empty row parts it from the last."""
    gap, has_figures = 0, False
    for number in range(first + 1, len(rows)):
        row = rows[number]
        if not row:
            gap = gap or number
        elif (gap or not has_figures) and len(_filled(row)) > 1:
            if gap and has_figures and _heads(row, next(filter(None, rows[number + 1 : number + 3]), []), rows[first]):
                yield gap, number
                first = number
            gap, has_figures = 0, has_figures or any(map(is_figure, row))


def _heads(row: Row, below: Row, last_header: Row) -> bool:
    """Whether a row names the columns of figures below it."""
    names = [name.strip() for name, cell in zip(row, below, strict=False) if is_figure(cell)]
    if not names or not all(names) or any(map(is_figure, row)):
        return False
    return len(set(names)) > 1 or row[0] == last_header[0] or len(_filled(row)) != len(_filled(last_header))


def _with_one_header(rows: list[Row]) -> list[Row]:
    """Makes "2024 Q1" and "2024 Q2" of a header that spans the two below it."""
    if len(rows) < 3 or len(rows[0]) != len(rows[1]) or any(map(is_figure, rows[1])):
        return rows
    pairs = list(zip(rows[0], rows[1], strict=True))
    spans = any(left[0] and left[0] == right[0] and left[1] != right[1] for left, right in pairwise(pairs))
    if not spans or (pairs[0][1] not in ("", pairs[0][0]) and pairs[0][0]):
        return rows
    return [[upper if upper == lower else f"{upper} {lower}" for upper, lower in pairs], *rows[2:]]


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _unless_blank(row: list[str]) -> list[str]:
    return row if "".join(row).strip() else []


def _fit(sample: str, separator: str) -> tuple[int, bool]:
    """How many rows the separator cuts into the same number of cells. A tie goes to the less common character."""
    rows = list(islice(_rows(sample, separator), 200))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # Quotation marks that stay in the cells show that the cut was made in the wrong place.
    is_clean = not any('"' in cell for row in rows for cell in row)
    return max(widths.values(), default=0), is_clean
