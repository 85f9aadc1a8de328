"""The parts of a Word document that python-docx has no calls for."""

from typing import Any

from docx.document import Document
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.table import Table, _Row
from docx.text.paragraph import Paragraph
from docx.text.run import Run
from lxml.etree import _Element

from citewell.errors import one_line

from ..shapes import RULE, WASH

_LONGEST_HINT = 250


def element(tag: str, *children: _Element, **attributes: object) -> Any:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def shading() -> Any:
    return element("shd", val="clear", color="auto", fill=WASH[1:])


def border(side: str, colour: str, eighths: int, space: int = 0) -> Any:
    return element(side, val="single", sz=eighths, space=space, color=colour[1:])


def set_style(target: Paragraph | Run, style_id: str) -> None:
    target._element.style = style_id


def remove(file: Document, paragraph: Paragraph) -> None:
    file.element.body.remove(paragraph._p)


def move_before(table: Table, paragraph: Paragraph) -> None:
    paragraph._p.addprevious(table._tbl)


def bookmark(paragraph: Paragraph, name: str, number: int) -> None:
    # The paragraph's properties stay first.
    paragraph._p.insert(1, element("bookmarkStart", id=number, name=name))
    paragraph._p.append(element("bookmarkEnd", id=number))


def link_within(run: Run, anchor: str, hint: str) -> None:
    # Word reads a link as a field, in which a backslash or a straight quote would end the hint.
    hint = one_line(hint, _LONGEST_HINT).replace('"', "”").replace("\\", "∖")
    _wrap(run, element("hyperlink", anchor=anchor, tooltip=hint))


def link_out(run: Run, address: str, number: int) -> None:
    run.part.rels.add_relationship(RELATIONSHIP_TYPE.HYPERLINK, address, f"rIdLink{number}", is_external=True)
    link = element("hyperlink")
    link.set(qn("r:id"), f"rIdLink{number}")
    _wrap(run, link)


def _wrap(run: Run, wrapper: _Element) -> None:
    run._r.addprevious(wrapper)
    wrapper.append(run._r)


def rule_table(table: Table) -> None:
    borders = element("tblBorders", border("bottom", RULE, 4), border("insideH", RULE, 4))
    table._tbl.tblPr.insert_element_before(borders, "w:tblLayout", "w:tblLook")


def make_header(row: _Row) -> None:
    """Shaded, and repeated on each page."""
    row._tr.get_or_add_trPr().append(element("tblHeader"))
    for cell in row.cells:
        cell._tc.get_or_add_tcPr().append(shading())


def add_page_number(paragraph: Paragraph) -> None:
    run = paragraph.add_run("1")
    _wrap(run, element("fldSimple", instr="PAGE"))


class Steps:
    """Numbers list items as the report does: a new list starts wherever the count does not go on."""

    def __init__(self, file: Document) -> None:
        self._numbering = file.part.numbering_part.element
        own = file.styles["List Number"].element.pPr.numPr.numId.val
        self._look = self._numbering.num_having_numId(own).abstractNumId.val
        self._list_id = self._last = 0

    def number(self, paragraph: Paragraph, step: int) -> None:
        if step != self._last + 1 or not self._list_id:
            numbers = self._numbering.add_num(self._look)
            numbers.add_lvlOverride(0).add_startOverride(step)
            self._list_id = numbers.numId
        self._last = step
        own = element("numPr", element("ilvl", val=0), element("numId", val=self._list_id))
        paragraph._p.get_or_add_pPr().append(own)
