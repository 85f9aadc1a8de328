"""Puts a table that has gained rows or columns in the place of the old one."""

from citewell import v1 as pb
from citewell._reports.table import place_id

from ..parts import Line, Picture, lines_in, new_line
from ..values import link_table, table_lines
from .edit import Change, Edit
from .merging import Conflict


def apply_table(edit: Edit) -> Change:
    old, values, parts = edit.base.table, edit.work.values, list(edit.parts)
    if edit.latest.table != old:
        raise Conflict(
            f"The table has changed since version {edit.base.version}. Extend version {edit.latest.version}."
        )
    keys = {row.sentence_id for row in old.rows}
    places = [at for at, part in enumerate(parts) if part.key in keys or part.text == old.summary]
    if not places:
        raise Conflict("The table is no longer in the report.")
    # The header, and any note between it and the count, belong to the table.
    start = places[0] - (parts[places[0]].key in keys)
    end = places[-1] + 1 + any(isinstance(part, Picture) for part in parts[places[-1] + 1 : places[-1] + 2])
    known: dict[object, Line] = {(line.text, len(line.quotes)): line for line in lines_in(parts[start:end])}
    quotes = {place_id(quote): quote for quote in values.quotes}
    lines = (new_line(each, edit.ratings) for each in table_lines(values.table, quotes, edit.say))
    parts[start:end] = [known.pop((line.text, len(set(map(place_id, line.quotes)))), line) for line in lines]
    rows, columns = len(values.table.rows) - len(old.rows), len(values.table.columns) - len(old.columns)
    return Change(parts, f"Rows added: {rows}. Columns added: {columns}.")


def link_extended(report: pb.Report, edit: Edit) -> None:
    if edit.work.HasField("values"):
        link_table(report, edit.work.values.table)
        if edit.latest.answer == edit.latest.table.summary:
            report.answer = report.table.summary
