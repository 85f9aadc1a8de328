"""Renders a chart as a Mermaid block. Its labels come from sources, and stay text."""

from collections.abc import Iterable
from decimal import Decimal

from citewell import v1 as pb
from citewell.errors import one_line

_LONGEST_TITLE, _LONGEST_LABEL = 100, 40
# Mermaid has no escape that all its passes respect, so signs with a meaning give way to their wide twins.
_TWINS = {ord(sign): ord(sign) + 0xFEE0 for sign in "#&;<>[\\]`{|}"} | {ord('"'): ord("”")}
# Upright bars leave room for about this many characters of labels.
_ROOM_FOR_LABELS = 70


def chart_block(chart: pb.Chart) -> str:
    values = [point.value for point in chart.points]
    is_line = chart.kind == pb.CHART_KIND_LINE
    is_crowded = not is_line and len(values) * max(len(point.label) for point in chart.points) > _ROOM_FOR_LABELS
    unit = f"{_quoted(chart.unit, _LONGEST_LABEL)} " if chart.unit else ""
    lines = [
        f"title {_quoted(chart.title, _LONGEST_TITLE)}",
        f"x-axis [{', '.join(_labels(point.label for point in chart.points))}]",
        # From zero, so that heights are in proportion.
        f"y-axis {unit}{_number(min(0, *values))} --> {_number(max(0, *values))}",
        f"{'line' if is_line else 'bar'} [{', '.join(map(_number, values))}]",
    ]
    body = "".join(f"    {line}\n" for line in lines)
    return f"```mermaid\nxychart-beta{' horizontal' * is_crowded}\n{body}```"


def _labels(labels: Iterable[str]) -> list[str]:
    """Two labels that are cut to the same words would share one bar."""
    quoted: list[str] = []
    for number, label in enumerate(labels, 1):
        text = _quoted(label, _LONGEST_LABEL)
        quoted.append(f'{text[:-1]} ({number})"' if text in quoted else text)
    return quoted


def _quoted(text: str, longest: int) -> str:
    line = one_line(text, longest).translate(_TWINS).replace("%%", "％％").replace("$$", "＄＄")
    return f'"{line or "-"}"'


def _number(value: float) -> str:
    return f"{Decimal(repr(value)).normalize():f}"
