"""XLSX. Each visible sheet is a section with a table."""

import io
import re
from datetime import datetime, time

from openpyxl import load_workbook

from citewell import v1 as pb

from ...documents import Reading
from ..errors import too_large
from ..sheets import write_sheet
from ..writer import Writer
from .numbers import formatted
from .package import open_package

_MOST_CELLS = 5_000_000
_NEVER_CALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_EMPTY_TEXT_RESULT = re.compile(rb't="str"[^<>]*><f[^<>]*>[^<>]*</f>')


def read_xlsx(data: bytes) -> Reading:
    with open_package(data, ".xlsx") as package:
        writer, cells = Writer(), 0
        for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False).worksheets:
            if sheet.sheet_state != "visible":
                continue
            # The size that a sheet states is often wrong.
            sheet.reset_dimensions()
            rows = []
            for row in sheet.iter_rows():
                if (cells := cells + len(row) + 1) > _MOST_CELLS:
                    raise too_large(f"it has over {_MOST_CELLS:,} cells")
                rows.append(["" if cell.value is None else _shown(cell.value, cell.number_format) for cell in row])
            if any(map(any, rows)):
                writer.heading(1, sheet.title)
                write_sheet(writer, rows)
        # A sheet's name is no title for the file.
        writer.outline.first_heading = ""
        reading = Reading([package.document(writer)])
        sheets = (package.archive.read(name) for name in package.archive.namelist() if "worksheets/" in name)
        if any(_NEVER_CALCULATED.search(_EMPTY_TEXT_RESULT.sub(b"", sheet)) for sheet in sheets):
            message = "some formulas have no saved result and read as empty; open and save the file in a spreadsheet"
            reading.warnings.append(pb.Warning(reason="FORMULAS_NOT_CALCULATED", message=message))
        return reading


def _shown(value: object, number_format: str | None) -> str:
    """Numbers are as the sheet shows them. Dates are not, because 03/05/24 can be read in three ways."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if not isinstance(value, int | float):
        return str(value)
    return formatted(value, number_format or "General")
