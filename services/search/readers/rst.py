"""reStructuredText, with Sphinx's directives. Docutils gives no offsets, so this follows the indentation itself."""

import re

from citewell import v1 as pb
from citewell._text.file_errors import too_deep

from ..documents import Document
from .dates import parse_date, stated_date
from .outline import Kind, LineScanner, Outline, Span, trimmed
from .passages import cut_passages

_DEEPEST = 100
_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1+")
_DIRECTIVE = re.compile(r"\.\. +(?:[\w-]+:)?([\w-]+) ?::(?: +|$)")
_FOOTNOTE = re.compile(r"\.\. +\[[^\]]+\](?: +|$)")
_BULLET = re.compile(r"(?:[-*+•]|\(?(?:\d{1,3}|#|[a-z])[.)])(?: +|$)")
_FIELD = re.compile(r":([^:`]{1,100}):(?: +|$)")
_TABLE_BORDER = re.compile(r"\+[-=+]{3,}\+|=+(?: +=+)+")
_ROLE = re.compile(r":[\w:+.-]{1,40}:`[~!]?([^`<]{1,300})(?:<[^`]{0,300})?`|`([^`<]{1,300})(?:<[^`]{0,300})?`__?")
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "parsed-literal", "productionlist", "math"}
_NOTES = {"note", "warning", "tip", "hint", "important", "caution", "attention", "danger", "error", "impl-detail"}
_TITLED_NOTES = {"admonition", "versionadded", "versionchanged", "deprecated", "deprecated-removed"}
_TERMS = {
    "function", "method", "class", "attribute", "data", "exception", "decorator", "property", "member", "macro", "var",
    "type", "struct", "enum", "classmethod", "staticmethod", "coroutinefunction", "coroutinemethod", "abstractmethod",
    "awaitablefunction", "awaitablemethod", "decoratormethod", "describe", "object", "option", "cmdoption", "envvar",
    "confval", "opcode", "setting",
}  # fmt: skip
_NO_PROSE = {
    "toctree", "index", "contents", "image", "raw", "include", "literalinclude", "meta", "autosummary", "testsetup",
    "testcleanup", "graphviz", "tabularcolumns", "todo",
}  # fmt: skip


def read_rst(text: str) -> Document:
    scanner = _Scanner(text)
    outline = scanner.scan()
    return Document(
        title=outline.first_heading,
        text=text,
        passages=cut_passages(text, outline),
        markup=pb.MARKUP_RST,
        published=parse_date(scanner.fields.get("date", "")) or stated_date(text),
        authors=[author] if (author := scanner.fields.get("author", "").partition("<")[0].strip()) else [],
    )


class _Scanner(LineScanner):
    """Each method that takes a construct gets its first row and the row to stop at, and returns the next row."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.fields: dict[str, str] = {}
        lines = self._lines
        # What is left of each line, and its column. Reading a bullet or a directive takes it off the line.
        self._rest = [line.strip() for line in lines]
        self._indents = [len(line.expandtabs()) - len(line.expandtabs().lstrip()) for line in lines]
        self._ends = [start + len(line.rstrip()) for start, line in zip(self._starts, lines, strict=False)]
        self._styles: list[str] = []
        self._language = ""
        self._depth = 0

    def scan(self) -> Outline:
        self._body(0, len(self._rest), pb.BLOCK_KIND_PARAGRAPH)
        return self._outline

    def _body(self, row: int, stop: int, kind: Kind) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise too_deep(_DEEPEST)
        while row < stop:
            row = self._construct(row, stop, kind) if self._rest[row] else row + 1
        self._depth -= 1

    def _construct(self, row: int, stop: int, kind: Kind) -> int:
        line = self._rest[row]
        if line == ".." or line.startswith((".. ", "__ ")):
            return self._explicit(row, stop, kind)
        if _TABLE_BORDER.fullmatch(line):
            return self._table(row, stop)
        if after := self._heading(row, stop):
            return after
        if _ADORNMENT.fullmatch(line) and len(line) > 3:
            return row + 1
        if line.startswith(">>>"):
            return self._code(row, self._blank_after(row, stop), "pycon")
        if marker := _BULLET.match(line) or _FIELD.match(line):
            end = self._dedent_after(row, stop)
            if marker.re is _FIELD and not self._outline.pieces:
                self.fields[marker[1].lower()] = line[marker.end() :]
            else:
                self._take(row, marker.end())
                self._body(row, end, pb.BLOCK_KIND_LIST_ITEM)
            return end
        return self._paragraph(row, stop, kind)

    def _take(self, row: int, length: int) -> None:
        self._rest[row] = self._rest[row][length:].lstrip()
        self._indents[row] += length

    def _left_of(self, first: int, stop: int) -> Span:
        """The span of some lines without what was taken off the first."""
        return trimmed(self._text, self._ends[first] - len(self._rest[first]), self._ends[stop - 1])

    def _blank_after(self, row: int, stop: int) -> int:
        return next((i for i in range(row, stop) if not self._rest[i]), stop)

    def _dedent_after(self, row: int, stop: int) -> int:
        indent = self._indents[row]
        return next((i for i in range(row + 1, stop) if self._rest[i] and self._indents[i] <= indent), stop)

    def _heading(self, row: int, stop: int) -> int:
        overlined = bool(_ADORNMENT.fullmatch(self._rest[row]))
        title = row + overlined
        if title + 1 >= stop or self._indents[title + 1] or not self._rest[title]:
            return 0
        underline = self._rest[title + 1]
        if not _ADORNMENT.fullmatch(underline) or len(underline) < min(len(self._rest[title]), 3):
            return 0
        style = underline[0] * (1 + overlined)
        if style not in self._styles:
            self._styles.append(style)
        name = _ROLE.sub(lambda role: (role[1] or role[2]).strip(), self._rest[title][:1000])
        name = re.sub(r"\*{1,2}(\w[^*]*)\*{1,2}|\\(.)", r"\1\2", name).replace(" --- ", " — ")
        self._outline.heading(self._styles.index(style) + 1, name, re.sub(r"[\W_]+", "-", name.lower()).strip("-"))
        return title + 2

    def _paragraph(self, row: int, stop: int, kind: Kind) -> int:
        if row + 1 < stop and self._rest[row + 1] and self._is_term(row):
            end = self._dedent_after(row, stop)
            self._outline.open_term(*self._left_of(row, row + 1))
            self._body(row + 1, end, pb.BLOCK_KIND_PARAGRAPH)
            self._outline.close_term()
            return end
        end = next((i for i in range(row + 1, stop) if not self._rest[i] or _DIRECTIVE.match(self._rest[i])), stop)
        start, last = self._left_of(row, end)
        source = self._text[start:last]
        if source.endswith("::"):
            # "Example::" reads as "Example:", and "Example. ::" as "Example."
            last = start + (len(source[:-2].rstrip()) if source[-3:-2].isspace() else len(source) - 1)
        if any(c.isalnum() for c in re.sub(r"\|[^|\n]{1,80}\|_{0,2}|`[^`]{1,300}`__?", "", source)):
            self._outline.add(kind, start, last, outer=(self._span(row, end)[0], last))
        if source.endswith("::"):
            return self._code(end, self._dedent_after(end - 1, stop), self._language)
        return end

    def _is_term(self, row: int) -> bool:
        line, is_whole_line = self._rest[row], self._left_of(row, row + 1) == self._span(row, row + 1)
        return is_whole_line and self._indents[row + 1] > self._indents[row] and len(line) < 100 and line[-2:] != "::"

    def _code(self, first: int, stop: int, language: str) -> int:
        first = next((i for i in range(first, stop) if self._rest[i]), stop)
        if first < stop:
            start, end = self._left_of(first, stop)
            # From the start of the line, so that all lines keep the same margin.
            start = start if self._text[self._starts[first] : start].strip() else self._starts[first]
            language = "pycon" if self._rest[first].startswith(">>>") else language
            self._outline.add(pb.BLOCK_KIND_CODE, start, end, language=language)
        return stop

    def _table(self, row: int, stop: int) -> int:
        end = self._blank_after(row, stop)
        if self._rest[row].startswith("="):
            # A simple table may hold blank lines; it ends at a border with one after it.
            while end < stop and not _TABLE_BORDER.fullmatch(self._rest[end - 1]):
                end = self._blank_after(end + 1, stop)
        last = end - bool(_TABLE_BORDER.fullmatch(self._rest[end - 1]))
        if row + 1 < last:
            self._outline.add(
                pb.BLOCK_KIND_TABLE, *self._left_of(row + 1, last), header=self._left_of(row + 1, row + 2)
            )
        return end

    def _explicit(self, row: int, stop: int, kind: Kind) -> int:
        end = self._dedent_after(row, stop)
        if marker := _DIRECTIVE.match(self._rest[row]):
            self._take(row, marker.end())
            self._directive(marker[1].lower(), row, end, kind)
        elif marker := _FOOTNOTE.match(self._rest[row]):
            self._take(row, marker.end())
            self._body(row, end, kind)
        return end

    def _directive(self, name: str, row: int, end: int, kind: Kind) -> None:
        argument, content = self._rest[row], self._blank_after(row + 1, end)
        options = next((i for i in range(row + 1, content) if _FIELD.match(self._rest[i])), content)
        if name == "highlight":
            self._language = argument.lower()
        elif name in _CODE:
            first = content if options < content else row + 1
            self._code(first, end, "" if name == "productionlist" else argument.lower().partition(" ")[0])
        elif name in _NOTES:
            self._body(row if argument or options > row + 1 else content, end, pb.BLOCK_KIND_NOTE)
        elif name in _TITLED_NOTES:
            self._body(content if options == row + 1 else row + 1, end, pb.BLOCK_KIND_NOTE)
        elif name in _TERMS and argument:
            self._outline.open_term(*self._left_of(row, options))
            self._body(content, end, pb.BLOCK_KIND_PARAGRAPH)
            self._outline.close_term()
        elif name not in _NO_PROSE:
            self._body(content, end, kind)
