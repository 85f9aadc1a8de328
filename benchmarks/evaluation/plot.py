"""The reliability plot, as SVG."""

from collections.abc import Iterator, Sequence

from .rows import proportion
from .scoring import Bin, bins

_LEFT, _TOP, _SIDE = 60, 44, 320
_INK, _FAINT, _MARK = "#24292f", "#d8dee4", "#0b62b8"


def reliability_plot(scored: Sequence[tuple[float, bool]]) -> str:
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="410" height="440" viewBox="0 0 410 440" role="img" '
        f'font-family="sans-serif" font-size="12" text-anchor="middle" fill="{_INK}">',
        "<title>Share of right answers against the confidence score</title>",
        '<rect width="410" height="440" fill="#fff"/>',
        f'<text x="{_x(0.5)}" y="24" font-size="14">{len(scored)} answers, with 95% intervals</text>',
        *_axes(),
        *(part for each in bins(scored) for part in _point(each)),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def _axes() -> Iterator[str]:
    for tick in (0, 0.2, 0.4, 0.6, 0.8, 1):
        yield _line((tick, 0), (tick, 1), f'stroke="{_FAINT}"')
        yield _line((0, tick), (1, tick), f'stroke="{_FAINT}"')
        yield f'<text x="{_x(tick)}" y="{_y(0) + 17}">{tick:g}</text>'
        yield f'<text x="{_LEFT - 8}" y="{_y(tick) + 4}" text-anchor="end">{tick:g}</text>'
    yield _line((0, 0), (1, 1), f'stroke="{_INK}" stroke-dasharray="4 4"')
    yield f'<text x="{_x(0.5)}" y="{_y(0) + 37}">confidence score</text>'
    yield f'<text transform="translate(20 {_y(0.5)}) rotate(-90)">share of answers that were right</text>'
    yield f'<text x="8" y="{_y(0) + 60}" text-anchor="start" fill="{_MARK}">answers</text>'


def _point(group: Bin) -> Iterator[str]:
    share, score = proportion(group.outcomes), group.mean_score
    yield _line((score, share.low), (score, share.high), f'stroke="{_MARK}" stroke-width="1.5"')
    yield f'<circle cx="{_x(score)}" cy="{_y(share.value)}" r="4" fill="{_MARK}"/>'
    yield f'<text x="{_x(score)}" y="{_y(0) + 60}" fill="{_MARK}">{share.n}</text>'


def _line(start: tuple[float, float], end: tuple[float, float], style: str) -> str:
    return f'<line x1="{_x(start[0])}" y1="{_y(start[1])}" x2="{_x(end[0])}" y2="{_y(end[1])}" {style}/>'


def _x(value: float) -> int:
    return round(_LEFT + value * _SIDE)


def _y(value: float) -> int:
    return round(_TOP + (1 - value) * _SIDE)
