"""Makes a chart of a checked table, if its figures can be compared. No chart is better than a misleading one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell import v1 as pb
from citewell._text.amounts import SCALES, read_amount
from citewell._text.patterns import any_of
from citewell._text.phrases import Phrases
from citewell._text.terms import terms

FEWEST_POINTS, MOST_POINTS, _MOST_ROWS = 3, 20, 30
_TOTAL = any_of(r"^(?:(?:grand |sub)?total\b|sum$|all$|overall$|average$|mean$)|合计|总计|小计|总额|平均")
# Rows under such a heading are different quantities, whatever unit they share.
_OF_MEASURES = any_of(
    r"^(?:metric|measure|indicator|statistic|parameter|setting|option|property|attribute|variable|item|feature)s?$",
    r"^(?:properties|aspect|characteristic|criterion|项目|科目|指标|参数|属性)$",
)
_NAMES_NO_MEASURE = any_of(r"^(?:value|default|figure|amount|result|limit|setting|example|数值|值|默认值?|)s?$")
# A bare number is as often a code, a version or a rank, so its heading must say that it counts something.
_COUNTS = any_of(
    r"\b(?:number of|count|population|total|score|sales|revenue|price|cost|users|employees|customers|downloads)\b",
    r"\b(?:visitors|units|votes|requests|staff|per \w+)\b|数量|人数|人口|销量|收入|金额|价格|得分|次数",
)
_UNIT_IN_HEADING = re.compile(r"\s*[(（]([^()（）]{1,20})[)）]$")
_UNIT_LIKE = re.compile(
    r"[%％$€£¥元人吨米克秒°]|\b(?:USD|EUR|GBP|CNY|RMB|JPY|(?:thousand|million|billion)s?)\b|公[里斤顷]|\w/\w"
    r"|^(?:in )?(?:[kcm]?m[²³]?|[kmµ]?[gsl]|[kKMGT]i?[Bb]|[kMG]?(?:Wh?|Hz)|t|h|min|mi|ft|lb|ha"
    r"|(?:byte|second|minute|hour|day|week|month|year|tonne|mile)s)$"
)
_TIME = re.compile(
    r"(?:FY ?)?(?P<year>[12]\d{3})(?:年度?)?(?: ?(?:Q|第)(?P<quarter>[1-4])(?:季度)?|-?(?P<month>0?[1-9]|1[0-2])月?)?"
    r"|Q(?P<quarter_first>[1-4]) (?P<year_last>[12]\d{3})"
)


@dataclass(frozen=True)
class _Cell:
    label: str
    text: str
    row: pb.Sentence


def chart_of(table: Sequence[pb.Sentence], id_: str, question: str, say: Phrases) -> pb.Chart | None:
    """`table` is a header and its rows. Of several columns that could be drawn, the one asked about is."""
    header, *rows = table
    if len(rows) > _MOST_ROWS or any(len(row.cells) != len(header.cells) or not row.citation_ids for row in rows):
        return None
    charts = [chart for measure, by, cells in _series(header.cells, rows) if (chart := _chart(measure, by, cells, say))]
    asked = set(terms(question))
    chart = max(charts, key=lambda chart: len(asked.intersection(terms(chart.title))), default=None)
    if chart:
        chart.id, chart.after_sentence_id = id_, table[-1].id
        # The source's table may have more rows, so the tallest bar need not be its largest figure.
        if len({point.sentence_id for point in chart.points}) > 1:
            chart.title = say("chart.quoted_only", title=chart.title)
    return chart


def _series(header: Sequence[str], rows: Sequence[pb.Sentence]) -> Iterator[tuple[str, str, list[_Cell]]]:
    """What is measured, what by, and the figures: along each row if the columns are times, else down each column."""
    times = [column for column, name in enumerate(header) if column and _month(name) is not None]
    if len(times) >= FEWEST_POINTS:
        for row in rows:
            yield row.cells[0], "", [_Cell(header[column], row.cells[column], row) for column in times]
    elif not _OF_MEASURES.match(header[0]):
        parts = [row for row in rows if not _TOTAL.search(row.cells[0])]
        for column, name in list(enumerate(header))[1:]:
            if not _NAMES_NO_MEASURE.match(name):
                yield name, header[0], [_Cell(row.cells[0], row.cells[column], row) for row in parts]


def _chart(measure: str, by: str, cells: list[_Cell], say: Phrases) -> pb.Chart | None:
    amounts = [amount for cell in cells if (amount := read_amount(cell.text))]
    labels = {cell.label for cell in cells if cell.label}
    if not FEWEST_POINTS <= len(cells) == len(amounts) == len(labels) <= MOST_POINTS:
        return None
    if len({amount.kind for amount in amounts}) > 1 or len({amount.value for amount in amounts}) == 1:
        return None
    stated = _UNIT_IN_HEADING.search(measure)
    stated = stated if stated and _UNIT_LIKE.search(stated[1]) else None
    scales = {amount.scale for amount in amounts}
    # A scale in some cells and a unit in the heading leave it open which of them holds.
    if stated and len(scales) > 1:
        return None
    scale = min(scales, key=lambda scale: SCALES.get(scale, 0))
    unit = _unit(max((amount.unit for amount in amounts), key=len), scale) or (stated[1] if stated else "")
    if not unit and not _COUNTS.search(measure):
        return None
    name = measure[: stated.start()] if stated and unit == stated[1] else measure
    title = say("chart.title", measure=name, by=by.lower() if by.istitle() else by) if by else name
    chart = pb.Chart(title=title.replace("`", ""), unit=unit, kind=pb.CHART_KIND_BAR)
    for cell, amount in zip(cells, amounts, strict=True):
        chart.points.add(
            label=cell.label.replace("`", ""),
            value=float(amount.value.scaleb(-SCALES.get(scale, 0))),
            text=cell.text,
            sentence_id=cell.row.id,
            citation_ids=cell.row.citation_ids,
        )
    _set_in_time(chart)
    # Mermaid grows a bar from the foot of the axis, so a loss would look like a gain.
    return chart if chart.kind == pb.CHART_KIND_LINE or min(amount.value for amount in amounts) >= 0 else None


def _unit(unit: str, scale: str) -> str:
    if not scale.isascii():
        return scale + unit
    sign = re.match(r"\S*[$€£¥₹]|[A-Z]{3}\b", unit)
    return " ".join(f"{sign[0]} {scale} {unit[sign.end() :]}".split() if sign else f"{scale} {unit}".split())


def _set_in_time(chart: pb.Chart) -> None:
    """Times are put in order. A line joins them only at even steps, or its slope would lie."""
    months = [month for point in chart.points if (month := _month(point.label)) is not None]
    if len(months) == len(chart.points):
        chart.points.sort(key=lambda point: _month(point.label) or 0)
        steps = {later - earlier for earlier, later in pairwise(sorted(months))}
        chart.kind = pb.CHART_KIND_LINE if len(steps) == 1 else pb.CHART_KIND_BAR


def _month(label: str) -> int | None:
    time = _TIME.fullmatch(label)
    if not time:
        return None
    within = 3 * int(time["quarter"] or time["quarter_first"] or 0) + int(time["month"] or 0)
    return 12 * int(time["year"] or time["year_last"]) + within
