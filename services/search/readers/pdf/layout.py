"""Puts a page's lines in reading order, and drops what repeats in the margins."""

import re
from collections import Counter
from dataclasses import dataclass

from .glyphs import Box, Drawing
from .lines import Line, make_lines
from .tables import Table, aligned_tables, ruled_tables

_MARGIN = 0.11
_NARROWEST_GUTTER = 5
_PAGE_NUMBER = re.compile(r"[-– ]*(?:page |第 ?)?(?:#|[ivx]{1,6})(?: ?(?:of|/) ?#)?(?: ?页.{0,6})?[-– ]*")


@dataclass
class Page:
    number: int
    bounds: Box
    lines: list[Line]
    tables: list[Table]
    has_garbled_lines: bool


@dataclass(slots=True)
class _Block(Box):
    parts: list[Line | Table]


def lay_out(number: int, drawing: Drawing) -> Page:
    tables, glyphs = ruled_tables(drawing.rules, drawing.glyphs)
    lines = make_lines([glyph for glyph in glyphs if glyph.upright])
    legible = [line for line in lines if line.text.count("\ufffd") <= max(1, len(line.text) // 5)]
    return Page(number, drawing.bounds, _without_shadows(legible), tables, len(legible) < len(lines))


def _without_shadows(lines: list[Line]) -> list[Line]:
    """Text is sometimes drawn twice in one place, for a shadow or for weight."""
    longest: dict[tuple[int, int], Line] = {}
    for line in lines:
        place = (round(line.left), round(line.baseline))
        if len(line.text) > len(longest[place].text if place in longest else ""):
            longest[place] = line
    return list(longest.values())


def drop_running_lines(pages: list[Page], body_size: float) -> None:
    """Headers, footers and page numbers stand apart in the margin, at the same height on many pages."""
    margins = [[line for line in page.lines if _stands_apart(line, page, body_size)] for page in pages]
    seen = Counter(key for lines in margins for key in {(_height(line), _pattern(line)) for line in lines})
    texts = Counter(text for lines in margins for text in {line.text for line in lines})
    repeats: Counter[int] = Counter()
    for (height, _), count in seen.items():
        repeats[height] += count if count > 1 else 0
    for page, lines in zip(pages, margins, strict=True):
        for line in lines:
            is_running = (
                repeats[_height(line)] >= max(2, 0.3 * len(pages))
                or seen[_height(line), _pattern(line)] > 3
                or texts[line.text] > 3
            )
            if is_running or _PAGE_NUMBER.fullmatch(_pattern(line)):
                page.lines.remove(line)


def _height(line: Line) -> int:
    return round(line.baseline / 4)


def _pattern(line: Line) -> str:
    return re.sub(r"\d+", "#", line.text.lower())


def _stands_apart(line: Line, page: Page, body_size: float) -> bool:
    margin = _MARGIN * (page.bounds.bottom - page.bounds.top)
    top, bottom = page.bounds.top + margin, page.bounds.bottom - margin
    if top < line.baseline < bottom or line.size > 1.25 * body_size:
        return False
    body = [other.baseline for other in page.lines if top < other.baseline < bottom]
    if not body and not page.tables:
        return bool(_PAGE_NUMBER.fullmatch(_pattern(line)))
    # The first or last lines of the text itself may reach into the margin, but follow each other closely.
    is_text = any(
        0 < abs(other.baseline - line.baseline) < 1.7 * line.size for other in page.lines if other.size >= line.size
    )
    return not is_text or line.size < 0.9 * body_size


def reading_order(page: Page) -> list[Line | Table]:
    blocks = [_Block(table.left, table.top, table.right, table.bottom, [table]) for table in page.tables]
    last: _Block | None = None
    for part in aligned_tables(page.lines):
        is_below = last and isinstance(part, Line) and -0.5 * part.size < part.top - last.bottom < part.size
        if last and is_below and part.left < last.right and part.right > last.left and not _is_spanned(part, last):
            last.left, last.right, last.bottom = min(last.left, part.left), max(last.right, part.right), part.bottom
            last.parts.append(part)
        else:
            blocks.append(last := _Block(part.left, part.top, part.right, part.bottom, [part]))
    return [part for block in _ordered(blocks) for part in block.parts]


def _is_spanned(line: Line | Table, block: _Block) -> bool:
    return isinstance(block.parts[-1], Table) or block.parts[-1].left > line.right


def _ordered(blocks: list[_Block], depth: int = 0) -> list[_Block]:
    """Columns from left to right where a gutter runs all the way down, and otherwise bands from top to bottom."""
    if len(blocks) < 2 or depth > 20:
        return blocks
    groups = _columns(blocks)
    if len(groups) == 1:
        groups = []
        for band in _bands(blocks):
            # Paragraphs that end at the same height in two columns do not end the columns.
            if groups and len(_columns(groups[-1] + band)) > 1 and len(_columns(groups[-1])) > 1:
                groups[-1] += band
            else:
                groups.append(band)
    if len(groups) == 1:
        return sorted(blocks, key=lambda block: (block.top, block.left))
    return [block for group in groups for block in _ordered(group, depth + 1)]


def _columns(blocks: list[_Block]) -> list[list[_Block]]:
    blocks = sorted(blocks, key=lambda block: block.left)
    right = blocks[0].right
    for index, block in enumerate(blocks):
        if block.left - right > _NARROWEST_GUTTER:
            sides = [blocks[:index], blocks[index:]]
            if max(min(b.top for b in side) for side in sides) < min(max(b.bottom for b in side) for side in sides):
                return sides
        right = max(right, block.right)
    return [blocks]


def _bands(blocks: list[_Block]) -> list[list[_Block]]:
    bands: list[list[_Block]] = []
    bottom = 0.0
    for block in sorted(blocks, key=lambda block: block.top):
        if not bands or block.top >= bottom:
            bands.append([])
            bottom = block.bottom
        bands[-1].append(block)
        bottom = max(bottom, block.bottom)
    return bands
