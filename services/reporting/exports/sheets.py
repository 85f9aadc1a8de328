"""A report's table as CSV, and as a workbook with its evidence. No cell becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date

from citewell import v1 as pb
from citewell._reports.addresses import shown_addresses
from citewell._reports.table import citation_ids, heading_of, shown_value, value_of
from citewell._text.phrases import Phrases
from citewell.errors import FailedPrecondition

# Some programs skip leading space, and take the full-width signs too.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LONGEST_CELL, _LONGEST_NOTE = 32_767, 2000
_NARROWEST, _WIDEST = 10, 60

Value = str | float | date


class Sheets:
    def __init__(self, report: pb.Report) -> None:
        if not report.HasField("table"):
            message = "The report has no table; ask with the mode 'table', or save it in another format."
            raise FailedPrecondition(message, reason="NO_TABLE")
        self._table, self._say = report.table, Phrases(report.language)
        self._citations = {citation.id: citation for citation in report.citations}
        self._titles = {source.id: source.title for source in report.sources}
        self._addresses = shown_addresses([source for source in report.sources if source.reference_number])
        self._header = [self._table.row_heading, *map(heading_of, self._table.columns), self._say("table.sources")]

    def as_csv(self) -> bytes:
        def safe(text: str) -> str:
            return f"'{text}" if _FORMULA.match(text) else text

        file = io.StringIO()
        writer = csv.writer(file)
        writer.writerow(map(safe, self._header))
        for row in self._table.rows:
            cells = (self._text(cell) if _is_number(cell) else safe(self._text(cell)) for cell in row.cells)
            writer.writerow([safe(row.name), *cells, safe(self._sources(row))])
        # Without the mark, Excel reads the file in the machine's own code page.
        return file.getvalue().encode("utf-8" if file.getvalue().isascii() else "utf-8-sig")

    def as_xlsx(self) -> bytes:
        from openpyxl import Workbook
        from openpyxl.comments import Comment
        from openpyxl.styles import Font
        from openpyxl.utils import get_column_letter

        book = Workbook()
        book.remove(book.worksheets[0])
        table: list[Sequence[Value]] = [self._header]
        for row in self._table.rows:
            table.append([row.name, *map(self._value, row.cells, self._table.columns), self._sources(row)])
        evidence: list[Sequence[Value]] = [self._say("table.evidence_header").split("|"), *self._evidence()]
        for title, lines in (("table.sheet", table), ("table.evidence", evidence)):
            sheet = book.create_sheet(self._say(title))
            for number, line in enumerate(lines, 1):
                for column, value in enumerate(line, 1):
                    is_text = isinstance(value, str)
                    cell = sheet.cell(number, column, _clean(str(value), _LONGEST_CELL) or None if is_text else value)
                    if is_text and value:
                        cell.data_type = "s"
                    if number == 1:
                        cell.font = Font(bold=True)
            for column, values in enumerate(zip(*lines, strict=True), 1):
                longest = max(len(str(value)) for value in values) + 2
                sheet.column_dimensions[get_column_letter(column)].width = min(max(longest, _NARROWEST), _WIDEST)
            sheet.freeze_panes, sheet.auto_filter.ref = "B2", sheet.dimensions
        notes = [
            [self._table.summary],
            *([self._quotes(r.citation_ids), *map(self._note, r.cells)] for r in self._table.rows),
        ]
        for number, texts in enumerate(notes, 1):
            for column, text in enumerate(texts, 1):
                if text:
                    comment = Comment(_clean(text, _LONGEST_NOTE), "Citewell", height=160, width=420)
                    book.worksheets[0].cell(number, column).comment = comment
        file = io.BytesIO()
        book.save(file)
        return file.getvalue()

    def _text(self, cell: pb.Cell) -> str:
        if cell.state == pb.CELL_STATE_NOT_APPLICABLE:
            return self._say("cell.not_applicable")
        text = shown_value(cell)
        return self._say("cell.disputed", text=text) if cell.state == pb.CELL_STATE_DISPUTED else text

    def _value(self, cell: pb.Cell, column: pb.Column) -> Value:
        value = value_of(cell) if cell.state == pb.CELL_STATE_FILLED else None
        if isinstance(value, str) and column.type == pb.COLUMN_TYPE_DATE:
            with suppress(ValueError):
                # A workbook counts its days from 1900.
                if (day := date.fromisoformat(value)).year > 1900:
                    return day
        return value if isinstance(value, int | float) else self._text(cell)

    def _sources(self, row: pb.Row) -> str:
        return "; ".join(dict.fromkeys(self._addresses[self._citations[id_].source_id] for id_ in citation_ids(row)))

    def _note(self, cell: pb.Cell) -> str:
        reason = "" if cell.HasField("value") else cell.confidence.reason
        against = self._quotes(cell.contradicting_citation_ids)
        lines = (reason, self._quotes(cell.citation_ids), against and f"{self._say('table.contradicts')}: {against}")
        return "\n\n".join(filter(None, lines))

    def _quotes(self, ids: Iterable[str]) -> str:
        cited = map(self._citations.__getitem__, ids)
        return "\n\n".join(f"“{each.quote}”\n— {self._addresses[each.source_id]}" for each in cited)

    def _evidence(self) -> Iterator[list[Value]]:
        def lines(ids: Sequence[str], *opening: str | float) -> Iterator[list[Value]]:
            for each in map(self._citations.__getitem__, ids):
                source = each.source_id
                yield [*opening, each.quote, self._titles[source], self._addresses[source], each.page or ""]

        for row in self._table.rows:
            yield from lines(row.citation_ids, row.name, self._header[0], row.name, self._say("table.belongs"), "")
            for heading, cell in zip(self._header[1:], row.cells, strict=False):
                state = pb.CellState.Name(cell.state).removeprefix("CELL_STATE_").replace("_", " ").lower()
                yield from lines(cell.citation_ids, row.name, heading, cell.text, state, cell.confidence.score)
                yield from lines(
                    cell.contradicting_citation_ids, row.name, heading, "", self._say("table.contradicts"), ""
                )


def _is_number(cell: pb.Cell) -> bool:
    return cell.state == pb.CELL_STATE_FILLED and cell.value.HasField("number_value")


def _clean(text: str, longest: int) -> str:
    return _NOT_XML.sub(" ", text)[:longest]
