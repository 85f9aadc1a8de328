"""An empty Word document with the page and the styles of a report."""

from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from citewell._text.language import primary

from ..shapes import ACCENT, ALARM, INK, MUTED, QUOTE_BAR, WASH
from .markup import add_page_number, border, element, shading

TEXT_WIDTH = Mm(166)
_SANS, _MONO = "Arial", "Courier New"
# Word puts another font for the language in the place of one that is missing.
_EAST_ASIAN = {"zh": ("zh-CN", "Microsoft YaHei"), "ja": ("ja-JP", "Yu Gothic"), "ko": ("ko-KR", "Malgun Gothic")}
# Size, colour and weight; then points before and after, and whether it stays with what follows.
_PARAGRAPHS = {
    "Normal": (10.5, INK, False, 0, 7, False),
    "Title": (21, INK, True, 0, 5, True),
    "Subtitle": (9.5, MUTED, False, 0, 12, False),
    "Heading 1": (14.5, INK, True, 16, 5, True),
    "Heading 2": (11.5, INK, True, 10, 3, True),
    "Heading 3": (10.5, INK, True, 8, 3, True),
    "List Bullet": (10.5, INK, False, 0, 4, False),
    "List Number": (10.5, INK, False, 0, 4, False),
    "Lead-in": (9, MUTED, False, 0, 4, True),
    "Code Block": (8.5, INK, False, 2, 10, False),
    "Table Text": (9, INK, False, 3, 3, False),
    "Table Heading": (9, INK, True, 3, 3, True),
    "Table Gap": (4, INK, False, 0, 4, False),
    "Caption": (9.5, INK, True, 8, 4, True),
    "Reference": (10, INK, False, 0, 5, False),
    "Quote": (9, INK, False, 0, 6, False),
    "Footer": (8.5, MUTED, False, 0, 0, False),
}
_CHARACTERS = {"Citation Mark": ACCENT, "Hyperlink": ACCENT, "Aside": MUTED, "Doubt": ALARM}
_SIDES = ("top", "left", "bottom", "right")
_AFTER_BORDERS = ("w:shd", "w:tabs", "w:spacing", "w:ind", "w:contextualSpacing", "w:jc", "w:outlineLvl")


def new_file(language: str) -> Document:
    file = docx.Document()
    page = file.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(22)
    _add_styles(file, language)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    add_page_number(footer)
    # Without this, Word opens the file in its mode for old documents.
    for setting in file.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")
    return file


def _add_styles(file: Document, language: str) -> None:
    styles = file.styles
    east_asian, wide_font = _EAST_ASIAN.get(primary(language), _EAST_ASIAN["zh"])
    for tag in styles.element.xpath("w:docDefaults//w:lang"):
        tag.set(qn("w:eastAsia"), east_asian)
        tag.set(qn("w:val"), "en-US" if primary(language) in _EAST_ASIAN else language)

    def fresh(name: str, kind: WD_STYLE_TYPE, font: str = "") -> Any:
        style = styles[name] if name in styles else styles.add_style(name, kind, builtin=name == "Hyperlink")
        for old in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
            old.getparent().remove(old)
        if font:
            style.element.get_or_add_rPr().append(element("rFonts", ascii=font, hAnsi=font, eastAsia=wide_font))
        return style

    for name, (size, colour, bold, before, after, keeps) in _PARAGRAPHS.items():
        style = fresh(name, WD_STYLE_TYPE.PARAGRAPH, _MONO if name == "Code Block" else _SANS)
        style.font.size, style.font.bold, style.font.color.rgb = Pt(size), bold, RGBColor.from_string(colour[1:])
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.keep_with_next = Pt(before), Pt(after), keeps
        spacing.line_spacing = 1.0 if name == "Code Block" else 1.15
    for name, colour in _CHARACTERS.items():
        font = fresh(name, WD_STYLE_TYPE.CHARACTER).font
        font.size, font.color.rgb = Pt(8.5), RGBColor.from_string(colour[1:])
    fresh("Code", WD_STYLE_TYPE.CHARACTER, _MONO)

    reference = styles["Reference"].paragraph_format
    reference.left_indent, reference.first_line_indent, reference.keep_together = Pt(28), Pt(-28), True
    code = styles["Code Block"].paragraph_format
    code.left_indent = code.right_indent = Pt(6)
    styles["Quote"].paragraph_format.left_indent = Pt(10)
    for name, decoration in (
        ("Subtitle", element("pBdr", border("bottom", ACCENT, 10, space=8))),
        ("Quote", element("pBdr", border("left", QUOTE_BAR, 14, space=7))),
        ("Code Block", element("pBdr", *(border(side, WASH, 4, space=5) for side in _SIDES))),
        ("Code Block", shading()),
    ):
        styles[name].element.get_or_add_pPr().insert_element_before(decoration, *_AFTER_BORDERS)
