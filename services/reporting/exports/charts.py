"""Lays a chart out. Each point is labelled with its figure as the table writes it, so no scale is needed."""

import math

from .document import Chart, Point, plain
from .shapes import ACCENT, MUTED, Box, Label, Line, Picture, Shape
from .text import width, wrapped

_WIDTH, _SIZE = 640, 13
_BAR_PITCH, _BAR, _LABEL_EMS = 34, 20, 15
_LINE_HEIGHT, _LINE_TOP, _LINE_BOTTOM, _DOT = 270, 30, 222, 4


def draw_chart(chart: Chart) -> Picture:
    return _line(chart.points) if chart.is_line else _bars(chart.points)


def _shares(points: list[Point]) -> tuple[list[float], float]:
    """Where each value lies between 0 and 1 on a scale that holds zero, and where zero does."""
    largest = max(abs(point.value) for point in points) or 1
    values = [point.value / largest for point in points]
    low, high = min(0, *values), max(0, *values)
    return [(value - low) / (high - low or 1) for value in values], -low / (high - low or 1)


def _hint(point: Point) -> str:
    quotes = (f"{mark.text} {plain(quote.words)}" for mark in point.marks for quote in mark.quotes)
    return "\n".join([f"{point.label}: {point.text}", *quotes])


def _bars(points: list[Point]) -> Picture:
    labels = [wrapped(point.label, _LABEL_EMS, 2) for point in points]
    figures = [wrapped(point.text, 10, 1)[0] for point in points]
    left = max(width(row) for rows in labels for row in rows) * _SIZE + 12
    room = _WIDTH - left - max(map(width, figures)) * _SIZE - 10
    shares, zero = _shares(points)
    shapes: list[Shape] = []
    for index, (point, rows, figure, share) in enumerate(zip(points, labels, figures, shares, strict=True)):
        middle = 4 + _BAR_PITCH * (index + 0.5)
        start, end = left + room * min(share, zero), left + room * max(share, zero)
        shapes.append(Box(start, middle - _BAR / 2, max(end - start, 1), _BAR, ACCENT, hint=_hint(point)))
        shapes.append(Label(end + 6, middle + 4.5, figure, _SIZE))
        first = middle + 4.5 - 7.5 * (len(rows) - 1)
        shapes += [Label(left - 10, first + 15 * n, row, _SIZE, anchor="end") for n, row in enumerate(rows)]
    height = _BAR_PITCH * len(points) + 8
    return Picture(_WIDTH, height, [*shapes, Line([(left + room * zero, 2), (left + room * zero, height - 2)], MUTED)])


def _line(points: list[Point]) -> Picture:
    shares, zero = _shares(points)
    # Below a negative figure there is room for its label.
    floor = _LINE_BOTTOM - (30 if zero else 0)
    pitch, tall = (_WIDTH - 40) / len(points), floor - _LINE_TOP
    places = [(20 + pitch * (index + 0.5), floor - tall * share) for index, share in enumerate(shares)]
    # Where labels would collide, only every so many points have one.
    needed = max(min(max(width(point.text), width(point.label) / 1.6, 3), 9) for point in points) * _SIZE + 8
    every = math.ceil(needed / pitch)
    ems = min(pitch * every, pitch + 40) / _SIZE
    shapes: list[Shape] = [Line([(x, _LINE_BOTTOM), (x, _LINE_BOTTOM + 5)], MUTED) for x, _ in places]
    shapes += [Line([(20, floor - tall * zero), (_WIDTH - 20, floor - tall * zero)], MUTED)]
    shapes.append(Line(places, ACCENT, 2))
    for index, (point, (x, y)) in enumerate(zip(points, places, strict=True)):
        shapes.append(Box(x - _DOT, y - _DOT, 2 * _DOT, 2 * _DOT, ACCENT, _DOT, hint=_hint(point)))
        if index % every == 0:
            shapes.append(
                Label(
                    x,
                    y + 21 if _is_dip(places, index) else y - 11,
                    wrapped(point.text, 9, 1)[0],
                    _SIZE,
                    anchor="middle",
                )
            )
            for n, row in enumerate(wrapped(point.label, ems, 2)):
                shapes.append(Label(x, _LINE_BOTTOM + 20 + 15 * n, row, _SIZE, MUTED, "middle"))
    return Picture(_WIDTH, _LINE_HEIGHT, shapes)


def _is_dip(places: list[tuple[float, float]], index: int) -> bool:
    """Whether the line would cross a label above this point, and there is room for one below."""
    y = places[index][1]
    around = [height for _, height in places[max(index - 1, 0) : index + 2]]
    return y > sum(around) / len(around) + 4 and y < _LINE_BOTTOM - 28
