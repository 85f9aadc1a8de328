"""A picture as plain shapes, with y growing downwards, and its form as SVG."""

from dataclasses import dataclass
from html import escape
from typing import Literal

INK, MUTED, RULE, WASH, ACCENT, ALARM = "#1c2430", "#5a6675", "#d5dbe3", "#f3f5f8", "#1f5fae", "#b3261e"
QUOTE_BAR = "#e0c366"
_FONTS = "system-ui, 'Segoe UI', 'Noto Sans', 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif"


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    fill: str
    radius: float = 0
    stroke: str = "none"
    # Shown on pointing, where the format can.
    hint: str = ""


@dataclass(frozen=True)
class Line:
    points: list[tuple[float, float]]
    stroke: str
    weight: float = 1


@dataclass(frozen=True)
class Label:
    x: float
    baseline: float
    text: str
    size: float
    fill: str = INK
    anchor: Literal["start", "middle", "end"] = "start"


Shape = Box | Line | Label


@dataclass(frozen=True)
class Picture:
    width: float
    height: float
    shapes: list[Shape]


def as_svg(picture: Picture, title: str, language: str) -> str:
    size = f'width="{picture.width:.0f}" height="{picture.height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {picture.width:.0f} {picture.height:.0f}"'
        f' role="img" aria-label="{escape(title)}" lang="{escape(language)}" font-family="{_FONTS}">\n'
        f'<rect {size} fill="#fff"/>\n' + "\n".join(map(_element, picture.shapes)) + "\n</svg>\n"
    )


def _element(shape: Shape) -> str:
    match shape:
        case Box():
            return (
                f'<rect x="{shape.x:.1f}" y="{shape.y:.1f}" width="{shape.width:.1f}" height="{shape.height:.1f}"'
                f' rx="{shape.radius}" fill="{shape.fill}" stroke="{shape.stroke}">'
                + (f"<title>{escape(shape.hint)}</title>" if shape.hint else "")
                + "</rect>"
            )
        case Line():
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points)
            return f'<polyline points="{points}" fill="none" stroke="{shape.stroke}" stroke-width="{shape.weight}"/>'
        case Label():
            return (
                f'<text x="{shape.x:.1f}" y="{shape.baseline:.1f}" font-size="{shape.size}" fill="{shape.fill}"'
                f' text-anchor="{shape.anchor}" pointer-events="none">{escape(shape.text)}</text>'
            )
