"""Takes the empty cells and rows out of a workbook, unparsed.

Formatting a whole row or column can make a spreadsheet save millions of them, and parsing costs as much for an empty
cell as for a full one.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from citewell._text.file_errors import too_large

_CHUNK_BYTES = 2**20
_ROOT = re.compile(rb"<(\w+:|)worksheet[\s>]")


def without_blanks(archive: zipfile.ZipFile, most_mb: int) -> io.BytesIO:
    """The same workbook, not compressed. Values keep their columns and their order; a run of empty rows leaves one."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as source, target.open(name, "w") as part:
                for piece in _pieces(source):
                    if copy.tell() + len(piece) > most_mb * 2**20:
                        raise too_large(f"without its empty cells, it unpacks to over {most_mb} MB")
                    part.write(piece)
    return copy


def _pieces(part: IO[bytes]) -> Iterator[bytes]:
    held = part.read(_CHUNK_BYTES)
    root = _ROOT.search(held, 0, 1000)
    sheet = _Markup(root[1]) if root else None
    while held:
        # In a comment or CDATA, what looks like a cell is none.
        if sheet and b"<!" in held:
            sheet = None
        more = part.read(_CHUNK_BYTES)
        cut = held.rfind(sheet.row) if sheet and more else -1
        if sheet and cut > 0:
            yield sheet.trim_rows(held[:cut])
            held = held[cut:] + more
        else:
            yield sheet.trim(held) if sheet else held
            held = more


class _Markup:
    def __init__(self, prefix: bytes) -> None:
        def tags(pattern: bytes) -> bytes:
            return pattern.replace(b"~", prefix)

        self.row, self._gap = tags(b"<~row "), tags(b"<~row/>")
        self._content = re.compile(tags(b"<~[vfi]"))
        formula = rb"<~f(?:[^<>]*/>|[^<>]*+>[^<>]*+</~f>)(?:<~v ?/>|<~v></~v>)"
        cell = rb'<~c(?: [^<>]*/>|/>| [^<>]*+></~c>| [^<>]*t="str"[^<>]*+>' + formula + rb"</~c>)\s*+"
        # A cell that does not state its place follows the one before it, which must then stay.
        self._cell = re.compile(tags(cell + rb"(?=<~c [^<>]*?\br=|</~row>)"))
        self._rows = re.compile(
            tags(rb"<~row [^<>]*+(?:(?<=/)>|>\s*+</~row>)(?:\s*+<~row [^<>]*+(?:(?<=/)>|>\s*+</~row>))*+")
        )

    def trim(self, xml: bytes) -> bytes:
        return self._rows.sub(self._gap, self._cell.sub(b"", xml))

    def trim_rows(self, rows: bytes) -> bytes:
        """For a piece that ends where a row starts."""
        return self._gap if rows.startswith(self.row) and not self._content.search(rows) else self.trim(rows)
