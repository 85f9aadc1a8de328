"""DOCX. The XML is walked directly, as python-docx omits tracked insertions, content controls and text boxes."""

import re
from collections.abc import Iterator

from citewell import v1 as pb

from ...documents import Document
from ..errors import damaged
from ..writer import Writer, tidy
from .package import Element, open_package

_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "Fallback", "txbxContent", "rt"}
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_TYPED_BULLET = re.compile(r"\s*(?:[•·▪◦\uf0b7\uf0a7]\s*|[-–*]\s+)")
_TYPED_NUMBER = re.compile(r"\s*(\d{1,2}|[A-Z]|[IVX]+)\.\s")
_CONTENTS_HEADING = re.compile(r"(?:table of )?contents|目 ?录", re.IGNORECASE)
_CONTENTS_STYLE = re.compile(r"toc (?:\d|heading)|table of figures|index \d")
_CODE_STYLE = re.compile(r"\bcode\b|preformatted|verbatim")
_LONGEST_HEADING = 200


def read_docx(data: bytes) -> Document:
    with open_package(data, ".docx") as package:
        main = package.related("officeDocument")
        body = package.xml(main).find("{*}body")
        if body is None:
            raise damaged("it is no .docx file")
        styles = package.related("styles", main)
        numbering = package.related("numbering", main)
        numbered = _numbered_levels(package.xml(numbering)) if numbering else set()
        reader = _Reader(package.xml(styles).findall("{*}style") if styles else [], numbered)
        reader.body(body)
        for kind in ("footnotes", "endnotes"):
            for note in package.xml(part) if (part := package.related(kind, main)) else []:
                reader.body(note)
        return package.document(reader.writer, reader.title)


def _numbered_levels(numbering: Element) -> set[tuple[str | None, str | None]]:
    """(list id, level) of the lists that count 1, 2, 3."""
    levels = {
        _attribute(kind, "abstractNumId"): [
            _attribute(level, "ilvl") for level in kind.findall("{*}lvl")[:9] if _value(level, "numFmt") == "decimal"
        ]
        for kind in numbering.findall("{*}abstractNum")
    }
    lists = numbering.findall("{*}num")
    return {
        (_attribute(one, "numId"), level)
        for one in lists
        for level in levels.get(_value(one, "abstractNumId") or "", ())
    }


class _Reader:
    def __init__(self, styles: list[Element], numbered: set[tuple[str | None, str | None]]) -> None:
        self._numbered = numbered
        self._counts: dict[str | None, dict[int, int]] = {}
        self.writer = Writer()
        self.title = ""
        self._styles = {_attribute(style, "styleId"): style for style in styles}
        self._code: list[str] = []
        self._styled_level = 0
        self._contents_left = 0

    def body(self, container: Element) -> None:
        for block in _children(container, "p", "tbl"):
            if _name(block) == "tbl":
                self._end_code()
                self._table(block)
                continue
            self._paragraph(block)
            for box in block.iter("{*}txbxContent"):
                enclosing = next(box.iterancestors("{*}txbxContent"), None)
                if next(box.iterancestors("{*}Fallback"), None) is None and enclosing in (None, container):
                    self.body(box)
        self._end_code()

    def _next_number(self, list_id: str | None, depth: int) -> int:
        """0 for a bullet. An item starts the levels below it afresh."""
        counts = {level: count for level, count in self._counts.get(list_id, {}).items() if level <= depth}
        self._counts[list_id] = counts | {depth: counts.get(depth, 0) + 1}
        return self._counts[list_id][depth] if (list_id, str(depth)) in self._numbered else 0

    def _end_code(self) -> None:
        self.writer.code("\n".join(self._code))
        self._code = []

    def _inherited(self, paragraph: Element, path: str) -> str | None:
        """A property of the paragraph, or else of its style and those that it is based on."""
        holder: Element | None = paragraph
        for _ in range(10):
            if holder is None:
                break
            if (value := _value(holder, path)) is not None:
                return value
            holder = self._styles.get(_value(holder, "pPr/pStyle" if holder is paragraph else "basedOn") or "")
        return None

    def _paragraph(self, paragraph: Element) -> None:
        text, style = _text(paragraph), (self._inherited(paragraph, "name") or "").lower()
        if _CODE_STYLE.search(style):
            self._code.append(text)
            return
        self._end_code()
        if not tidy(text) or _CONTENTS_STYLE.fullmatch(style) or self._is_in_contents(text):
            return
        if style == "title":
            self.title = self.title or tidy(text)
            self.writer.heading(1, text)
        elif len(text) <= _LONGEST_HEADING and (level := self._level(paragraph, style, text)):
            self.writer.heading(level + bool(self.title), text)
        elif (list_id := self._inherited(paragraph, "pPr/numPr/numId")) not in (None, "0"):
            depth = int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0)
            self.writer.item(text, depth, self._next_number(list_id, depth))
        elif bullet := _TYPED_BULLET.match(text):
            self.writer.item(text[bullet.end() :])
        else:
            is_note = style in ("note", "warning", "tip", "caution")
            self.writer.paragraph(text, pb.BLOCK_KIND_NOTE if is_note else pb.BLOCK_KIND_PARAGRAPH)

    def _is_in_contents(self, text: str) -> bool:
        """A typed table of contents runs from its heading for as long as lines end in page numbers."""
        is_entry = self._contents_left > 0 and len(text) < _LONGEST_HEADING and text.rstrip()[-1].isdigit()
        # A few lines without one may be wrapped entries or the names of parts.
        starts = bool(_CONTENTS_HEADING.fullmatch(tidy(text)))
        self._contents_left = 3 if is_entry or starts else self._contents_left - 1 - 3 * (len(text) > _LONGEST_HEADING)
        return is_entry or starts

    def _level(self, paragraph: Element, style: str, text: str) -> int:
        named = re.fullmatch(r"heading (\d)", style)
        if (level := int(named[1]) if named else int(self._inherited(paragraph, "pPr/outlineLvl") or 9) + 1) < 10:
            self._styled_level = level
            return level
        # Many writers make a heading by setting a short line in bold, or a numbered one in capitals.
        runs = [run for run in paragraph.iter("{*}r") if _text(run).strip()]
        is_label = len(text) < 100 and not text.rstrip().endswith(tuple(".:,;!。：，；"))
        if is_label and text.isupper() and (number := _TYPED_NUMBER.match(text)):
            return self._styled_level + 2 + number[1].isdigit()
        return self._styled_level + 1 if is_label and runs and all(_is_on(run, "rPr/b") for run in runs) else 0

    def _table(self, table: Element) -> None:
        rows = [list(_children(row, "tc")) for row in _children(table, "tr") if _value(row, "trPr/del") is None]
        # A single row or column is a frame around ordinary text.
        if len(rows) < 2 or max(map(len, rows)) < 2:
            for cell in (cell for row in rows for cell in row):
                self.body(cell)
            return
        grid: list[list[str]] = [[]]
        for row in filter(None, rows):
            line = [""] * min(int(_value(next(row[0].iterancestors("{*}tr")), "trPr/gridBefore") or 0), 63)
            for cell in row:
                is_merged = _value(cell, "tcPr/vMerge") in ("", "continue") and len(line) < len(grid[-1])
                line.append(grid[-1][len(line)][:300] if is_merged else _text(cell))
                line += [""] * min(int(_value(cell, "tcPr/gridSpan") or 1) - 1, 63)
            grid.append(line)
        self.writer.table(grid)


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    return element.get(str(element.tag).removesuffix(_name(element)) + name, "")


def _value(element: Element, path: str) -> str | None:
    found = element.find("{*}" + path.replace("/", "/{*}"))
    return None if found is None else _attribute(found, "val")


def _is_on(element: Element, path: str) -> bool:
    return _value(element, path) not in (None, "0", "false", "off")


def _children(element: Element, *names: str) -> Iterator[Element]:
    """Those with one of the names, also inside content controls and tracked insertions."""
    for child in element:
        if _name(child) in names:
            yield child
        elif _name(child) in ("sdt", "sdtContent", "customXml", "ins", "moveTo"):
            yield from _children(child, *names)


def _text(element: Element) -> str:
    name = _name(element)
    if name == "t":
        return element.text or ""
    if name in _UNSEEN or (name == "r" and _is_on(element, "rPr/vanish")):
        return ""
    text = _SIGNS.get(name) or "".join(map(_text, element))
    if name == "r" and text.lstrip("-−").isdigit() and _value(element, "rPr/vertAlign") == "superscript":
        return f"^{text}"
    return f"{text}\n" if name == "p" and _name(next(element.iterancestors(), element)) == "tc" else text
