"""The page's measures, and what ReportLab lacks for it."""

from itertools import pairwise

from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.platypus import Flowable, Paragraph, paragraph

from ..shapes import Box, Label, Line, Picture
from .fonts import Fonts, Weight

MARGIN = 22 * mm
TEXT_WIDTH, TEXT_HEIGHT = A4[0] - 2 * MARGIN, A4[1] - 2 * MARGIN

# ReportLab knows only the Japanese marks that must not start a line.
paragraph.ALL_CANNOT_START += "，；：！？》”’…"  # type: ignore[attr-defined]


class Outlined(Paragraph):
    """A heading that the reader's outline lists."""

    # Its text and its level.
    entry: tuple[str, int] | None = None


class Figure(Flowable):
    def __init__(self, picture: Picture, fonts: Fonts) -> None:
        super().__init__()
        self._picture = picture
        self._scale = min(TEXT_WIDTH / picture.width, 0.8 * TEXT_HEIGHT / picture.height)
        self.width, self.height, self.spaceAfter = picture.width * self._scale, picture.height * self._scale, 10
        labels = (shape for shape in picture.shapes if isinstance(shape, Label))
        self._runs = {label.text: list(fonts.runs(label.text, Weight.REGULAR)) for label in labels}

    def draw(self) -> None:
        canvas = self.canv
        canvas.translate(0, self.height)
        canvas.scale(self._scale, self._scale)
        for shape in self._picture.shapes:
            match shape:
                case Box():
                    canvas.setFillColor(shape.fill)
                    canvas.roundRect(shape.x, -shape.y - shape.height, shape.width, shape.height, shape.radius, 0, 1)
                case Line():
                    canvas.setStrokeColor(shape.stroke)
                    canvas.setLineWidth(shape.weight)
                    canvas.lines([(x, -y, to_x, -to_y) for (x, y), (to_x, to_y) in pairwise(shape.points)])
                case Label():
                    self._write(shape)

    def _write(self, label: Label) -> None:
        canvas, runs = self.canv, self._runs[label.text]
        widths = [canvas.stringWidth(text, font, label.size) for font, text in runs]
        x = label.x - sum(widths) * {"start": 0, "middle": 0.5, "end": 1}[label.anchor]
        canvas.setFillColor(label.fill)
        for (font, text), width in zip(runs, widths, strict=True):
            canvas.setFont(font, label.size)
            canvas.drawString(x, -label.baseline, text)
            x += width
