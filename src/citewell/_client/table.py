"""The rows and columns that a caller gives, and the table that comes back."""

import csv
import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from citewell import v1 as pb
from citewell._reports.table import MOST_COLUMNS, MOST_ROWS, checked_table, heading_of, value_of
from citewell.errors import FailedPrecondition, InvalidArgument

if TYPE_CHECKING:
    from .report import Quote

_TYPES = {name.removeprefix("COLUMN_TYPE_").lower(): number for name, number in pb.ColumnType.items() if number}
_TYPED = re.compile(rf"(?P<name>.+?):(?P<type>{'|'.join(_TYPES)})(?::(?P<unit>.+))?", re.IGNORECASE | re.DOTALL)
_LARGEST_FILE_BYTES = 10 * 2**20
# How many lines may stand above a sheet's header, and how many empty ones end it.
_ABOVE_THE_HEADER, _MOST_LINES = 10, 20 * MOST_ROWS


def table_request(
    rows: str | os.PathLike[str] | Iterable[str] | None,
    columns: str | Iterable[str | pb.Column] | None,
    per_document: bool | None,
) -> pb.TableRequest:
    """`rows` is a file's path, or the names. Columns that the file has already get their types from `columns`."""
    table = _read(Path(rows).expanduser()) if isinstance(rows, str | os.PathLike) else pb.TableRequest()
    if rows is not None and not isinstance(rows, str | os.PathLike):
        table.rows.extend(pb.GivenRow(name=name) for name in rows)
    if rows is not None and not table.rows:
        raise InvalidArgument("No row is given. Leave the rows out to have them found.", field="rows")
    known = {column.name.casefold(): column for column in table.columns}
    for given in [columns] if isinstance(columns, str) else columns or ():
        column = given if isinstance(given, pb.Column) else column_of(given)
        (known.pop(column.name.casefold(), None) or table.columns.add()).MergeFrom(column)
    table.per_document = bool(per_document)
    return checked_table(table)


def column_of(text: str) -> pb.Column:
    """NAME, NAME:TYPE or NAME:TYPE:UNIT."""
    if found := _TYPED.fullmatch(text.strip()):
        return pb.Column(name=found["name"].strip(), type=_TYPES[found["type"].lower()], unit=found["unit"])
    return pb.Column(name=text.strip())


def _read(path: Path) -> pb.TableRequest:
    from citewell._text.lexicons import words

    try:
        lines = [cells for line in islice(_lines(path), _MOST_LINES) if any(cells := list(map(_tidy, line)))]
    except (OSError, InvalidArgument, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        raise InvalidArgument(f"Cannot read the rows in {path}: {cause}.", field="rows") from None
    first = next((at for at, cells in enumerate(lines[:_ABOVE_THE_HEADER]) if sum(map(bool, cells)) > 1), None)
    if first is None:
        names = [next(filter(None, cells)) for cells in lines]
        heading = names.pop(0) if names[1:] and names[0].casefold() in words("columns.row_heading") else ""
        return pb.TableRequest(row_heading=heading, rows=[pb.GivenRow(name=name) for name in names])
    header, *rows = lines[first:]
    # A file that was exported ends in its sources, and one from pandas opens with a nameless index.
    kept = [at for at, name in enumerate(header) if name and name.casefold() not in words("columns.sources")]
    is_index = all(cells[0].isdigit() or not cells[0] for cells in rows)
    at_name, *at_columns = kept if header[0] or is_index else [0, *kept]
    table = pb.TableRequest(row_heading=header[at_name], columns=[column_of(header[at]) for at in at_columns])
    for number, cells in enumerate(rows, 1):
        cells += [""] * len(header)
        if stray := [text for text, name in zip_longest(cells[1:], header[1:]) if text and not name]:
            problem = (
                f"'{stray[0][:40]}' in row {number} has no heading; the header is taken to be '{header[at_name]}, …'"
            )
            raise InvalidArgument(f"Cannot read the rows in {path}: {problem}.", field="rows")
        if not cells[at_name]:
            problem = f"row {number} has no '{header[at_name]}', and the first column must have the rows' names"
            raise InvalidArgument(f"Cannot read the rows in {path}: {problem}.", field="rows")
        table.rows.add(name=cells[at_name], cells=[cells[at] for at in at_columns])
    return table


def _lines(path: Path) -> Iterator[Sequence[object]]:
    from citewell._text.decoding import decode

    with path.open("rb") as file:
        data = file.read(_LARGEST_FILE_BYTES + 1)
    if len(data) > _LARGEST_FILE_BYTES:
        raise InvalidArgument(f"it is over the limit of {_LARGEST_FILE_BYTES // 2**20} MB")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"\x1f\x8b")):
        yield from _sheet(data)
        return
    lines = [line for line in io.StringIO(str(decode(data)), newline=None) if not line.startswith("```")]
    named = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    lines = lines[bool(named) :]
    opening = [re.sub('"[^"]*"', "", line) for line in lines if line.strip()][:_ABOVE_THE_HEADER]
    is_sheet = path.suffix.lower() in (".csv", ".tsv")
    # In a list of names, a comma is part of a name, as in "Acme, Inc.".
    counts = {mark: sum(mark in line.strip(" \n") for line in opening) for mark in ("\t;," if is_sheet else "\t")}
    delimiter = named[1] if named else max(counts, key=counts.__getitem__)
    has_header = bool(opening) and re.search(rf"\S{re.escape(delimiter)}\S", opening[0])
    if named or has_header or (is_sheet and counts[delimiter] > len(opening) / 2):
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    else:
        yield from ([re.sub(r'^"(.*)"$', r"\1", line.strip())] for line in lines)


def _sheet(data: bytes) -> list[Sequence[object]]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
                cells = sheet.iter_rows(max_row=_MOST_LINES, max_col=3 * MOST_COLUMNS, values_only=True)
                if lines := [line for line in cells if any(value is not None for value in line)]:
                    return list(lines)
    except Exception:  # A damaged file can raise almost anything.
        raise InvalidArgument(
            "it is no workbook that can be opened; save it as .xlsx with no password, or as CSV"
        ) from None
    return []


def _tidy(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time.min:
        value = value.date()
    text = "" if value is None else " ".join(re.sub("[\ufeff\u200b]", "", str(value)).split())
    return re.sub("^'(?=[=+@-])", "", text)


@dataclass(frozen=True)
class Cell:
    """`value` is in the column's type and unit, or None. `state` is "filled", "not_stated", "disputed" and so on."""

    text: str
    value: str | int | float | bool | None
    state: str
    confidence: float
    reason: str
    quotes: "list[Quote]"
    contradicting: "list[Quote]"


@dataclass(frozen=True)
class Row:
    """`row["Founded"]` is a cell. `quotes` show why a row that was found belongs."""

    name: str
    cells: dict[str, Cell]
    quotes: "list[Quote]"

    def __getitem__(self, column: str) -> Cell:
        return self.cells[column]


class Table:
    """A table in which every cell has its quotes.

    table = citewell.table("Our suppliers", rows=["Alder", "Birch"], columns=["Founded:year"], docs="notes").table
    table.rows[0]["Founded"].value      # 1921
    table.rows[0]["Founded"].quotes     # the words that say so
    table.to_pandas()
    """

    def __init__(self, message: pb.Table, quotes: "Mapping[str, Quote]") -> None:
        def cell(cell: pb.Cell) -> Cell:
            state = pb.CellState.Name(cell.state).removeprefix("CELL_STATE_").lower()
            value = cell.text if state == "given" else value_of(cell)
            cited, against = (
                [quotes[id_] for id_ in ids] for ids in (cell.citation_ids, cell.contradicting_citation_ids)
            )
            return Cell(cell.text, value, state, cell.confidence.score, cell.confidence.reason, cited, against)

        self.message, self.summary = message, message.summary
        self.columns = [column.name for column in message.columns]
        self.rows = [
            Row(
                row.name,
                dict(zip(self.columns, map(cell, row.cells), strict=True)),
                [quotes[i] for i in row.citation_ids],
            )
            for row in message.rows
        ]

    def records(self) -> list[dict[str, Any]]:
        """A dictionary for each row: its name, and each column's value."""
        return [
            {self.message.row_heading: row.name} | {name: cell.value for name, cell in row.cells.items()}
            for row in self.rows
        ]

    def to_pandas(self) -> Any:
        """A DataFrame of the records. pandas is not installed with Citewell."""
        try:
            import pandas  # type: ignore[import-not-found,import-untyped,unused-ignore]
        except ImportError:
            raise FailedPrecondition("to_pandas needs pandas: pip install pandas") from None
        return pandas.DataFrame(self.records(), columns=[self.message.row_heading, *self.columns])

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __repr__(self) -> str:
        return f"<Table of {len(self.rows)} rows: {', '.join(map(heading_of, self.message.columns))}>"
