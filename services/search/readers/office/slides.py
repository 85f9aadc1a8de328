"""PPTX. A slide is a section, and its number is the page."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from ...documents import Document
from ..writer import Writer
from .package import open_package

_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.HEADER)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)
# Shapes whose tops are within about half an inch stand side by side.
_ROW_EMU = 450_000


def read_pptx(data: bytes) -> Document:
    with open_package(data, ".pptx") as package:
        writer, deck_title = Writer(), ""
        for writer.page, slide in enumerate(Presentation(io.BytesIO(data)).slides, start=1):
            if slide.element.get("show") in ("0", "false"):
                continue
            title = slide.shapes.title
            name = title.text.strip() if title is not None and title.has_text_frame else ""
            deck_title = name if writer.page == 1 else deck_title
            writer.heading(1, name or f"Slide {writer.page}")
            for shape in _in_reading_order(slide.shapes):
                if shape != title:
                    _write(writer, shape)
            if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
                for paragraph in notes.paragraphs:
                    writer.paragraph(paragraph.text)
        return package.document(writer, deck_title)


def _in_reading_order(shapes: Iterable[Any]) -> Iterator[Any]:
    for shape in sorted(shapes, key=lambda shape: (round((shape.top or 0) / _ROW_EMU), shape.left or 0)):
        if not shape.element.xpath("./*/p:cNvPr[@hidden='1' or @hidden='true']"):
            yield from _in_reading_order(shape.shapes) if isinstance(shape, GroupShape) else [shape]


def _write(writer: Writer, shape: Any) -> None:
    role = shape.placeholder_format.type if shape.is_placeholder else None
    if getattr(shape, "has_table", False):
        writer.table([cell.text for cell in row.cells] for row in shape.table.rows)
    elif getattr(shape, "has_chart", False):
        _write_chart(writer, shape.chart)
    elif shape.has_text_frame and role not in _FURNITURE:
        for paragraph in shape.text_frame.paragraphs:
            if role in _BULLETED or paragraph.level:
                writer.item(paragraph.text, paragraph.level)
            else:
                writer.paragraph(paragraph.text)


def _write_chart(writer: Writer, chart: Any) -> None:
    if chart.has_title:
        writer.paragraph(chart.chart_title.text_frame.text)
    try:
        tables = [(list(plot.categories), [(s.name, list(s.values)) for s in plot.series]) for plot in chart.plots]
    except (NotImplementedError, ValueError):  # python-pptx does not know every kind of chart.
        return
    for categories, series in tables:
        columns = [["", *categories], *([name, *("" if v is None else f"{v:.15g}" for v in vs)] for name, vs in series)]
        if categories:
            writer.table(zip(*columns, strict=False))
