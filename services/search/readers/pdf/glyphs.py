"""What a page shows: its glyphs and ruled lines. Coordinates are points, with y growing downwards."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from .symbols import meaning

_BOLD = re.compile(r"bold|black|heavy|demi|-medi|cmbx|sfbx|-bd", re.IGNORECASE)
_MONO = re.compile(r"mono(?!type)|monl|courier|consol|menlo|cmtt|sftt|typewriter|lettergothic", re.IGNORECASE)
_THICKEST_RULE = 3
_MOST_PATHS = 20_000

Point = tuple[float, float]


@dataclass(slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float


class Style(NamedTuple):
    size: float
    bold: bool
    mono: bool
    font: str
    # Quarter turns to the left. -1 for slanted text, which is a watermark or a label in a figure.
    turn: int
    invisible: bool
    white: bool


@dataclass(slots=True)
class Glyph:
    text: str
    left: float
    right: float
    baseline: float
    style: Style
    after_space: bool
    upright: bool = True


@dataclass
class Drawing:
    # In the order of the file, which is mostly the order in which they were typed.
    glyphs: list[Glyph]
    rules: list[Box]
    bounds: Box
    has_image: bool


def read_page(page: Any) -> Drawing:
    placed = list(_placed(page.get_textpage()))
    # Invisible text is all there is on a recognized scan; anywhere else it is hidden from the reader.
    if sum(style.invisible for _, _, _, style, _ in placed) * 2 < len(placed):
        placed = [glyph for glyph in placed if not glyph[3].invisible]
    turns = Counter(style.turn for _, _, _, style, _ in placed if style.turn >= 0)
    turn = turns.most_common(1)[0][0] if turns else 0
    bounds = _box(page.get_bbox(), turn)
    rules, backgrounds, has_image = _graphics(page, turn)
    glyphs = []
    for text, corners, origin, style, after_space in placed:
        box = _box(corners, turn)
        upright = style.turn == turn
        baseline = _turned(origin, turn)[1] if upright else box.bottom
        if style.turn < 0 or style.size < 2 or not _holds(bounds, box.left, baseline):
            continue
        if not style.white or style.invisible or any(_holds(area, box.left, baseline) for area in backgrounds):
            glyphs.append(Glyph(meaning(text, style.font), box.left, box.right, baseline, style, after_space, upright))
    _mark_fixed_pitch(glyphs)
    return Drawing(glyphs, rules, bounds, has_image)


def _mark_fixed_pitch(glyphs: list[Glyph]) -> None:
    """Finds the fonts of code whose names do not give them away. Latin letters in Chinese fonts look the same."""
    if any("\u4e00" <= glyph.text <= "\u9fff" for glyph in glyphs):
        return
    widths: dict[Style, dict[str, float]] = {}
    for glyph in glyphs:
        if glyph.text.isalpha() and glyph.upright and not glyph.style.invisible:
            widths.setdefault(glyph.style, {})[glyph.text] = glyph.right - glyph.left
    fixed = {
        style.font
        for style, of in widths.items()
        if len(of) > 7 and not of.keys().isdisjoint("iIl") and max(of.values()) < 1.15 * min(of.values())
    }
    for glyph in glyphs:
        if glyph.style.font in fixed and glyph.style.font:
            glyph.style = glyph.style._replace(mono=True)


def _holds(box: Box, x: float, y: float) -> bool:
    return box.left - 2 <= x <= box.right + 2 and box.top - 2 <= y <= box.bottom + 2


def _turned(point: Point, turn: int) -> Point:
    x, y = point
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turn]


def _box(corners: tuple[float, ...], turn: int) -> Box:
    (x0, y0), (x1, y1) = _turned((corners[0], corners[1]), turn), _turned((corners[2], corners[3]), turn)
    return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


def _placed(text_page: Any) -> Iterator[tuple[str, tuple[float, ...], Point, Style, bool]]:
    handle, box, x, y = text_page.raw, pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    styles: dict[int, Style] = {}
    after_space = False
    for index in range(text_page.count_chars()):
        text = _character(handle, index)
        if text.isspace():
            after_space = after_space or text not in "\r\n"
        elif text and (owner := pdfium.FPDFText_GetTextObject(handle, index)):
            key = ctypes.addressof(owner.contents)
            if key not in styles:
                styles[key] = _style(handle, index, owner)
            pdfium.FPDFText_GetLooseCharBox(handle, index, box)
            pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
            yield text, (box.left, box.bottom, box.right, box.top), (x.value, y.value), styles[key], after_space
            after_space = False


def _character(handle: Any, index: int) -> str:
    code = pdfium.FPDFText_GetUnicode(handle, index)
    if code in (2, 0xAD, 0xFFFE):  # PDFium's signs for a hyphen at the end of a line.
        return "-"
    if 0xD800 <= code < 0xDC00:
        code = 0x10000 + (code - 0xD800 << 10) + (pdfium.FPDFText_GetUnicode(handle, index + 1) & 0x3FF)
    if 0xDC00 <= code < 0xE000 or code > 0x10FFFF:
        return ""
    if code < 32 and not chr(code).isspace():
        return "\ufffd"
    # Ligatures, and the radicals that some fonts give for ordinary Chinese characters.
    is_variant = 0xFB00 <= code <= 0xFB06 or 0x2F00 <= code <= 0x2FD5
    return unicodedata.normalize("NFKC", chr(code)) if is_variant else chr(code)


def _style(handle: Any, index: int, owner: Any) -> Style:
    matrix, name = pdfium.FS_MATRIX(), ctypes.create_string_buffer(200)
    colour = [ctypes.c_uint() for _ in range(4)]
    pdfium.FPDFText_GetMatrix(handle, index, matrix)
    pdfium.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    has_colour = pdfium.FPDFText_GetFillColor(handle, index, *colour)
    font, mode = name.value.decode("latin-1"), pdfium.FPDFTextObj_GetTextRenderMode(owner)
    quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
    return Style(
        size=round(abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d), 1),
        bold=bool(_BOLD.search(font)) or mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE,
        mono=bool(_MONO.search(font)),
        font=font,
        turn=round(quarters) % 4 if abs(quarters - round(quarters)) < 0.1 else -1,
        invisible=mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE or bool(has_colour and not colour[3].value),
        white=bool(has_colour) and min(part.value for part in colour[:3]) > 250,
    )


def _graphics(page: Any, turn: int) -> tuple[list[Box], list[Box], bool]:
    """The ruled lines, the areas on which white text can be seen, and whether there is an image."""
    rules: list[Box] = []
    backgrounds, has_image = [], False
    matrices = [pypdfium2.PdfMatrix()]
    for count, item in enumerate(page.get_objects(max_depth=5)):
        if item.type == pdfium.FPDF_PAGEOBJ_TEXT or count > _MOST_PATHS:
            continue
        outer = matrices[item.level]
        if item.type == pdfium.FPDF_PAGEOBJ_FORM:
            matrices[item.level + 1 :] = [item.get_matrix().multiply(outer)]
            continue
        has_image = has_image or item.type == pdfium.FPDF_PAGEOBJ_IMAGE
        filled, stroked = ctypes.c_int(1), ctypes.c_int()
        if item.type == pdfium.FPDF_PAGEOBJ_PATH:
            pdfium.FPDFPath_GetDrawMode(item.raw, filled, stroked)
            rules += _rules(_outlines(item.raw, item.get_matrix().multiply(outer), turn), bool(stroked.value))
        if filled.value and not _is_white(item):
            backgrounds.append(_box(outer.on_rect(*item.get_bounds()), turn))
    return rules, backgrounds, has_image


def _is_white(item: Any) -> bool:
    colour = [ctypes.c_uint() for _ in range(4)]
    is_known = item.type == pdfium.FPDF_PAGEOBJ_PATH and pdfium.FPDFPageObj_GetFillColor(item.raw, *colour)
    return bool(is_known) and min(part.value for part in colour[:3]) > 250


def _outlines(path: Any, matrix: Any, turn: int) -> list[list[Point]]:
    """The corners of each part of a path. None if it has curves."""
    outlines: list[list[Point]] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(min(pdfium.FPDFPath_CountSegments(path), 5000)):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_BEZIERTO:
            return []
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([])
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        outlines[-1].append(_turned(matrix.on_point(x.value, y.value), turn))
    return outlines


def _rules(outlines: list[list[Point]], stroked: bool) -> Iterator[Box]:
    for outline in outlines:
        for points in pairwise(outline) if stroked else [outline]:
            xs, ys = zip(*points, strict=True)
            short, long = sorted((max(xs) - min(xs), max(ys) - min(ys)))
            if short <= _THICKEST_RULE < long:
                yield Box(min(xs), min(ys), max(xs), max(ys))
