"""Finds tables, by their rules or by the alignment of their cells."""

import re
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from .glyphs import Box, Glyph
from .lines import Line, join_lines, make_lines

_TOUCH = 3.0
_MOST_RULES = 1500


@dataclass(slots=True)
class Table(Box):
    rows: list[list[str]]


def ruled_tables(rules: list[Box], glyphs: list[Glyph]) -> tuple[list[Table], list[Glyph]]:
    """The tables that are drawn as grids, and the glyphs outside them."""
    across = _merged([(r.top, r.left, r.right) for r in rules if r.right - r.left > r.bottom - r.top])
    down = _merged([(r.left, r.top, r.bottom) for r in rules if r.right - r.left <= r.bottom - r.top])
    tables = []
    for grid in _grids(across, down) if len(across) + len(down) < _MOST_RULES else []:
        inside = [glyph for glyph in glyphs if grid.holds(glyph)]
        rows = grid.fill(inside)
        cells = {cell for row in rows for cell in row if cell}
        # A chart has a grid too, but little text in it; the panels of a cover have much.
        is_panels = len(cells) < 6 and any(len(cell) > 400 for cell in cells)
        if sum(map(any, rows)) * 2 > len(rows) and len(cells) > 1 and not is_panels:
            tables.append(Table(grid.xs[0], grid.ys[0], grid.xs[-1], grid.ys[-1], rows))
            glyphs = [glyph for glyph in glyphs if not grid.holds(glyph)]
    return tables, glyphs


# Where a rule lies, and where along that line it starts and ends.
_Rule = tuple[float, float, float]


def _merged(rules: list[_Rule]) -> list[_Rule]:
    places = _distinct([rule[0] for rule in rules])
    merged: list[_Rule] = []
    for place, start, end in sorted((places[bisect(places, place) - 1], start, end) for place, start, end in rules):
        if merged and merged[-1][0] == place and start <= merged[-1][2] + _TOUCH:
            merged[-1] = (place, merged[-1][1], max(end, merged[-1][2]))
        else:
            merged.append((place, start, end))
    return merged


def _distinct(values: list[float]) -> list[float]:
    kept: list[float] = []
    for value in sorted(values):
        if not kept or value - kept[-1] > _TOUCH:
            kept.append(value)
    return kept


class _Grid:
    def __init__(self, across: list[_Rule], down: list[_Rule]) -> None:
        self._across, self._down = across, down
        self.xs = _distinct([x for x, _, _ in down] + [min(r[1] for r in across), max(r[2] for r in across)])
        self.ys = _distinct([y for y, _, _ in across] + [min(r[1] for r in down), max(r[2] for r in down)])

    def holds(self, glyph: Glyph) -> bool:
        return (
            self.xs[0] < (glyph.left + glyph.right) / 2 < self.xs[-1] and self.ys[0] < glyph.baseline - 2 < self.ys[-1]
        )

    def fill(self, glyphs: list[Glyph]) -> list[list[str]]:
        rows, columns = range(len(self.ys) - 1), range(len(self.xs) - 1)
        # Each square belongs to the cell that starts at the top left of its unbroken area.
        owner: dict[tuple[int, int], tuple[int, int]] = {}
        for row in rows:
            for column in columns:
                if column and not _covers(self._down, self.xs[column], (self.ys[row] + self.ys[row + 1]) / 2):
                    owner[row, column] = owner[row, column - 1]
                elif row and not _covers(self._across, self.ys[row], (self.xs[column] + self.xs[column + 1]) / 2):
                    owner[row, column] = owner[row - 1, column]
                else:
                    owner[row, column] = (row, column)
        cells = defaultdict(list)
        for glyph in glyphs:
            square = (bisect(self.ys, glyph.baseline - 2) - 1, bisect(self.xs, (glyph.left + glyph.right) / 2) - 1)
            cells[owner[square]].append(glyph)
        texts = {place: _cell_text(content) for place, content in cells.items()}
        return [[texts.get(owner[r, c], "") if owner[r, c][1] == c else "" for c in columns] for r in rows]


def _covers(rules: list[_Rule], place: float, point: float) -> bool:
    return any(abs(at - place) <= _TOUCH and start <= point <= end for at, start, end in rules)


def _cell_text(glyphs: list[Glyph]) -> str:
    if not glyphs[0].upright:
        return "".join(" " * glyph.after_space + glyph.text for glyph in glyphs)
    return join_lines([line.text for line in make_lines(glyphs)])


def _grids(across: list[_Rule], down: list[_Rule]) -> list[_Grid]:
    groups: list[tuple[set[_Rule], list[_Rule]]] = []
    for rule in down:
        x, top, bottom = rule
        crossed = {r for r in across if top - _TOUCH <= r[0] <= bottom + _TOUCH and r[1] - _TOUCH <= x <= r[2] + _TOUCH}
        joined = [group for group in groups if not crossed.isdisjoint(group[0])]
        groups = [group for group in groups if crossed.isdisjoint(group[0])]
        groups.append((crossed.union(*(g[0] for g in joined)), [rule, *(r for g in joined for r in g[1])]))
    grids = [_Grid(list(crossed), rules) for crossed, rules in groups if len(crossed) > 1]
    return [grid for grid in grids if len(grid.xs) > 2 and len(grid.ys) > 1 and not _is_unruled(grid)]


def _is_unruled(grid: _Grid) -> bool:
    """Rules only around the header leave the rows to be told by their alignment."""
    heights = [below - above for above, below in zip(grid.ys, grid.ys[1:], strict=False)]
    return len(heights) == 2 and heights[1] > 3.5 * heights[0] and len(grid.xs) > 3


def aligned_tables(lines: list[Line]) -> list[Line | Table]:
    """The same lines, with each run of rows whose cells stand in columns made a table."""
    result: list[Line | Table] = []
    run: list[Line] = []
    for line in [*lines, None]:
        is_row = line is not None and len(line.cells) > 1 and not line.mono
        if run and not (
            line and 0 < line.baseline - run[-1].baseline < 3 * line.size and (is_row or _wraps(line, run))
        ):
            result += [table] if (table := _aligned(run)) else run
            run = []
        if line and (is_row or run):
            run.append(line)
        elif line:
            result.append(line)
    return result


def _wraps(line: Line, run: list[Line]) -> bool:
    """Whether a line is the rest of a cell in a later column."""
    return len(run[0].cells) > 2 and any(abs(line.left - cell.left) < 2 for cell in run[0].cells[1:])


def _aligned(run: list[Line]) -> Table | None:
    full = [line for line in run if len(line.cells) > 1]
    if len(full) < 3 and (len(full) < 2 or min(len(line.cells) for line in full) < 3):
        return None
    usual = median(len(line.cells) for line in full)
    columns: list[list[float]] = []
    for left, right in sorted((c.left, c.right) for line in full if len(line.cells) >= usual for c in line.cells):
        if columns and left < columns[-1][1]:
            columns[-1][1] = max(right, columns[-1][1])
        else:
            columns.append([left, right])
    labels = sum(len(line.cells[0].text) < 2 or line.cells[0].text[-1] in ".)]" for line in full)
    is_list = labels == len(full) and len(columns) == 2
    # Justified text has wide gaps too, but they fall anywhere.
    is_prose = any(re.search(r"[a-z]-$", line.text) for line in run) or full[0].text.startswith("[")
    if len(columns) < 2 or is_list or (is_prose and not any(c.text[:1].isdigit() for c in full[-1].cells[1:])):
        return None
    rows: list[list[str]] = []
    for line in run:
        if len(line.cells) > 1:
            rows.append([""] * len(columns))
        for cell in line.cells:
            column = next((i for i, (_, right) in enumerate(columns) if cell.left < right), len(columns) - 1)
            rows[-1][column] = join_lines([rows[-1][column], cell.text])
    return Table(columns[0][0], run[0].top, columns[-1][1], run[-1].bottom, rows)
