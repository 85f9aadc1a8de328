"""The limits of a table, and how its cells read wherever they are shown."""

import json
from collections.abc import MutableSequence

from google.protobuf.json_format import MessageToDict

from citewell import v1 as pb
from citewell.errors import FailedPrecondition, InvalidArgument, one_line

from .output_schema import LONGEST_TEXT, Scalar

MOST_ROWS, MOST_COLUMNS = 1000, 20
LONGEST_NAME = 200
_LARGEST_REQUEST_BYTES = 2**20


def checked_table(sent: pb.TableRequest) -> pb.TableRequest:
    """With every text on one line. Raises InvalidArgument."""
    for count, most, what in ((len(sent.rows), MOST_ROWS, "rows"), (len(sent.columns), MOST_COLUMNS, "columns")):
        if count > most:
            message = f"The table has {count:,} {what}; the limit is {most:,}. Split it into several."
            raise InvalidArgument(message, reason="TABLE_TOO_LARGE", field=f"table.{what}")
    if sent.ByteSize() > _LARGEST_REQUEST_BYTES:
        raise InvalidArgument("The rows and columns are larger than 1 MB.", reason="TABLE_TOO_LARGE", field="table")
    if sent.rows and sent.per_document:
        raise InvalidArgument("Give the rows, or ask for one for each document, but not both.", field="table.rows")
    table = pb.TableRequest(per_document=sent.per_document)
    table.row_heading = _line(sent.row_heading, "The rows' heading", "row_heading", may_be_empty=True)
    for number, column in enumerate(sent.columns, 1):
        name = _line(column.name, f"The name of column {number}", "columns")
        if name.casefold() in (table.row_heading.casefold(), *(each.name.casefold() for each in table.columns)):
            raise InvalidArgument(f"Two columns are called '{name}'.", field="table.columns")
        if column.type not in pb.ColumnType.values():
            raise InvalidArgument(f"There is no column type {column.type}.", field="table.columns")
        unit = _line(column.unit, f"The unit of column {number}", "columns", may_be_empty=True)
        if unit and column.type not in (pb.COLUMN_TYPE_UNSPECIFIED, pb.COLUMN_TYPE_NUMBER, pb.COLUMN_TYPE_INTEGER):
            raise InvalidArgument(f"The column '{name}' has a unit, so it must be of numbers.", field="table.columns")
        question = _line(
            column.question, f"The question of column {number}", "columns", LONGEST_TEXT, may_be_empty=True
        )
        table.columns.add(name=name, type=column.type, unit=unit, question=question)
    for number, row in enumerate(sent.rows, 1):
        if len(row.cells) > len(sent.columns):
            raise InvalidArgument(f"Row {number} has more cells than there are columns.", field="table.rows")
        cells = [_line(text, f"A cell of row {number}", "rows", LONGEST_TEXT, may_be_empty=True) for text in row.cells]
        table.rows.add(name=_line(row.name, f"The name of row {number}", "rows"), cells=cells)
    return table


def extended(report: pb.Report, added: pb.TableRequest) -> pb.TableRequest:
    """The table's columns with those added, and the added rows, whose cells are of the added columns."""
    if not report.HasField("table"):
        raise FailedPrecondition("The report has no table to extend.", reason="NO_TABLE")
    table, names = report.table, {row.name.casefold() for row in report.table.rows}
    if added.per_document or (added.rows and any(row.source_id for row in table.rows)):
        raise InvalidArgument("A table of documents can gain columns, but no rows. Ask again.", field="table.rows")
    whole = pb.TableRequest(row_heading=table.row_heading, columns=[*table.columns, *added.columns])
    for row in added.rows:
        whole.rows.add(name=row.name, cells=[*[""] * len(table.columns), *row.cells])
    whole = checked_table(whole)
    if known := [row.name for row in whole.rows if row.name.casefold() in names]:
        raise InvalidArgument(f"The table has a row '{known[0]}' already.", field="table.rows")
    if (count := len(table.rows) + len(added.rows)) > MOST_ROWS:
        message = f"The table would have {count:,} rows; the limit is {MOST_ROWS:,}."
        raise InvalidArgument(message, reason="TABLE_TOO_LARGE", field="table.rows")
    return whole


def _line(text: str, what: str, field: str, longest: int = LONGEST_NAME, *, may_be_empty: bool = False) -> str:
    if len(text) > longest:
        raise InvalidArgument(f"{what} has {len(text):,} characters; the limit is {longest:,}.", field=f"table.{field}")
    if not (may_be_empty or any(map(str.isalnum, text))):
        raise InvalidArgument(
            f"{what} {'has no letter or digit' if text.strip() else 'is empty'}.", field=f"table.{field}"
        )
    return one_line(text, longest)


def value_of(cell: pb.Cell) -> Scalar | None:
    """The cell's value in Python. A whole number is an int."""
    value: object = MessageToDict(cell.value) if cell.HasField("value") else None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, Scalar) else None


def shown_value(cell: pb.Cell) -> str:
    """A number in the column's unit, a date as YYYY-MM-DD, or else the source's words."""
    value = value_of(cell)
    return (
        cell.text
        if value is None or isinstance(value, bool)
        else value
        if isinstance(value, str)
        else json.dumps(value)
    )


def heading_of(column: pb.Column) -> str:
    """With its unit, unless its name has that."""
    return f"{column.name} ({column.unit})" if column.unit.lower() not in column.name.lower() else column.name


def citation_lists(row: pb.Row) -> list[MutableSequence[str]]:
    """The row's own, and then each cell's two."""
    return [row.citation_ids, *(ids for c in row.cells for ids in (c.citation_ids, c.contradicting_citation_ids))]


def citations_by_cell(row: pb.Row) -> list[list[str]]:
    """As the row is printed: its name comes first."""
    return [list(row.citation_ids), *([*cell.citation_ids, *cell.contradicting_citation_ids] for cell in row.cells)]


def citation_ids(row: pb.Row) -> list[str]:
    return list(dict.fromkeys(id_ for ids in citation_lists(row) for id_ in ids))


def place_id(quote: pb.Quote | pb.Citation) -> str:
    """What stands for a citation until the report has numbered it."""
    return f"{quote.source_id}:{quote.start}:{quote.end}"
