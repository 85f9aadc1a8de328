"""Plain text. The snapshot is the text itself."""

import re

from citewell import v1 as pb
from citewell._text.decoding import normalize

from ..documents import Document
from .outline import LineScanner, Outline
from .passages import cut_passages

_BULLET = re.compile(r"\s*(?:[-*+•·‣◦]|\d{1,2}[.)])[ \t]+(?=\S)")
_HEADING = re.compile(r"(#{1,6}) +(\S.{0,150})|(={2,6}) ?([^=]{1,150})={2,6}")
_RULE = re.compile(r"\s*([-=~*_#])\1{2,}\s*")
_FENCE = re.compile(r"\s*```+ ?([\w+#-]*)\s*")
_SENTENCE_ENDS = tuple('.!?:"”)。！？：')
_WIDEST_WRAPPED_LINE = 120


def document_from_text(title: str, text: str, *, whole_up_to: int = 0) -> Document:
    """A document of text that needs no parser. Up to `whole_up_to` characters, it is not cut by size."""
    text = normalize(text)
    outline = _Scanner(text).scan()
    passages = cut_passages(text, outline, whole=len(text) <= whole_up_to)
    title = " ".join(normalize(title).split()) or outline.first_heading
    return Document(title=title, text=text, passages=passages, headings=outline.written)


class _Scanner(LineScanner):
    def scan(self) -> Outline:
        row = 0
        while row < len(self._lines):
            line = self._lines[row]
            if not line.strip() or _RULE.fullmatch(line):
                row += 1
            else:
                row = self._code(row) or self._heading(row) or self._table(row) or self._prose(row)
        return self._outline

    def _line(self, row: int) -> str:
        return self._lines[row] if row < len(self._lines) else ""

    def _code(self, row: int) -> int:
        if not (fence := _FENCE.fullmatch(self._lines[row])):
            return 0
        last = next((i for i in range(row + 1, len(self._lines)) if _FENCE.fullmatch(self._lines[i])), None)
        if last is None:
            return row + 1
        start, end = self._span(row + 1, last)
        if start < end:
            outer = self._span(row, last + 1)
            self._outline.add(pb.BLOCK_KIND_CODE, self._starts[row + 1], end, outer=outer, language=fence[1].lower())
        return last + 1

    def _heading(self, row: int) -> int:
        line, below = self._lines[row].strip(), self._line(row + 1).strip()
        if (marked := _HEADING.fullmatch(line)) and not below.startswith("# "):
            self._outline.heading(len(marked[1] or marked[3]), marked[2] or marked[4])
            return row + 1
        if _RULE.fullmatch(below) and len(line) <= min(2 * len(below), 100) and not line.endswith((".", "。")):
            self._outline.heading(1 if below[0] == "=" else 2, line)
            return row + 2
        return 0

    def _table(self, row: int) -> int:
        stop = row
        while self._line(stop).lstrip().startswith("|"):
            stop += 1
        if stop - row < 2:
            return 0
        self._outline.add(pb.BLOCK_KIND_TABLE, *self._span(row, stop), header=self._span(row, row + 1))
        return stop

    def _prose(self, row: int) -> int:
        stop = row + 1
        while _continues(self._lines[stop - 1], self._line(stop)):
            stop += 1
        start, end = self._span(row, stop)
        if bullet := _BULLET.match(self._lines[row]):
            self._outline.add(pb.BLOCK_KIND_LIST_ITEM, self._starts[row] + bullet.end(), end, outer=(start, end))
        else:
            self._outline.add(pb.BLOCK_KIND_PARAGRAPH, start, end)
        return stop


def _continues(above: str, line: str) -> bool:
    if not line.strip() or _RULE.fullmatch(line) or _FENCE.fullmatch(line) or _HEADING.fullmatch(line.strip()):
        return False
    above = above.rstrip()
    if _BULLET.match(line):
        # A wrapped sentence may happen to put "12. " at the start of a line.
        return line.lstrip()[0].isdigit() and above[-1].islower() and len(above) > 50 and not _BULLET.match(above)
    # Text that is not wrapped has a paragraph on each line.
    return not (above.endswith(_SENTENCE_ENDS) and (len(above) > _WIDEST_WRAPPED_LINE or above[-1] >= "\u3000"))
