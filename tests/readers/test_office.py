import io
import zipfile
from datetime import date

import openpyxl
import pptx
import pytest

from citewell.services.search.readers.dispatch import read_file
from citewell.services.search.readers.office import package
from tests.support.readings import read, refusal


def docx(body, prolog=""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "_rels/.rels", '<Relationships><R Type="x/officeDocument" Target="word/d.xml"/></Relationships>'
        )
        archive.writestr("word/d.xml", f'{prolog}<document xmlns="w" xmlns:w="w"><body>{body}</body></document>')
    return file.getvalue()


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def test_word_files_read_as_with_changes_accepted():
    row = "<tr><tc><p><r><t>{}</t></r></p></tc><tc><p><r><t>{}</t></r></p></tc></tr>"
    body = (
        "<p><r><t>Contents</t></r></p><p><r><t>Leave</t><tab/><t>2</t></r></p>"
        '<p><pPr><outlineLvl w:val="0"/></pPr><r><t>Leave</t></r></p>'
        "<p><r><t>You get </t></r><del><r><t>20</t></r></del><ins><r><t>25</t></r></ins><r><t> days.</t></r>"
        "<r><rPr><vanish/></rPr><t>Unseen.</t></r></p>"
        f"<tbl>{row.format('Year', 'Days')}{row.format(1, 25)}</tbl>"
        '<sdt><sdtContent><p><pPr><numPr><numId w:val="1"/></numPr></pPr>'
        "<r><t>Ask first.</t></r></p></sdtContent></sdt>"
    )
    assert (
        read("a.docx", docx(body)).text == "# Leave\n\nYou get 25 days.\n\n| Year | Days |\n| 1 | 25 |\n\n- Ask first."
    )


def test_a_slide_is_a_page():
    deck = pptx.Presentation()
    for title in ("Plan", "Costs"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, f"{title} in brief"
    slide.notes_slide.notes_text_frame.text = "Say it slowly."
    document = read("a.pptx", saved(deck))
    assert document.text == "# Plan\n\n- Plan in brief\n\n# Costs\n\n- Costs in brief\n\nSay it slowly."
    assert [passage.blocks[0].page for passage in document.passages] == [1, 2]


def test_cells_keep_their_meaning():
    book = openpyxl.Workbook()
    for row in (["Budget"], [], ["Day", "Share", "Code"], [date(2024, 3, 5), 0.07, 42, "=1+1"]):
        book.active.append(row)
    book.active["B4"].number_format, book.active["C4"].number_format = "0%", "00000"
    book.create_sheet().append(["Unseen"])
    book.worksheets[1].sheet_state = "hidden"
    reading = read_file("a.xlsx", saved(book))
    assert reading.documents[0].text == "# Sheet\n\nBudget\n\n| Day | Share | Code |\n| 2024-03-05 | 7% | 00042 |"
    assert [warning.reason for warning in reading.warnings] == ["FORMULAS_NOT_CALCULATED"]


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx"])
def test_unreadable_files_name_their_cause(name, monkeypatch):
    assert refusal(name, docx("")[:60]) == "FILE_DAMAGED"
    assert refusal(name, b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")) == "FILE_ENCRYPTED"
    assert refusal(name, docx("&a;", '<!DOCTYPE d [<!ENTITY a "b">]>')) == "FILE_UNSAFE"
    monkeypatch.setattr(package, "_MOST_UNPACKED_MB", 1)
    assert refusal(name, docx(" " * 2**21)) == "FILE_TOO_LARGE"


def test_deep_nesting_is_refused():
    assert refusal("a.docx", docx("<sdt>" * 300 + "</sdt>" * 300)) == "FILE_TOO_DEEP"


def test_numbers_read_as_their_format_shows_them():
    cases = [
        (1234567.891, '"$"#,##0.00', "$1,234,567.89"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (-1234.5, openpyxl.styles.numbers.BUILTIN_FORMATS[44], "$(1,234.50)"),
        (0, openpyxl.styles.numbers.BUILTIN_FORMATS[43], "-"),
        (-3, "0.0;[Red]0.0", "-3.0"),
        (2.675, r"0.00\ [$€-407]", "2.68 €"),
        (0.12345, "0.0%", "12.3%"),
        (2_450_000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "1.23E+04"),
        (5551234, "000-0000", "555-1234"),
        (1.5, '0.0## "kg"', "1.5 kg"),
        (0.1 + 0.2, "General", "0.3"),
        (1.25, "# ?/?", "1.25"),
        (7, ";;;", "7"),
        (1500, '[>999]0,"k";0', "1500"),
    ]
    book = openpyxl.Workbook()
    for row, (value, number_format, _) in enumerate(cases, 1):
        book.active.cell(row, 1, value).number_format = number_format
    book.active.row_dimensions[2].hidden = True
    assert read("a.xlsx", saved(book)).text.splitlines()[2:] == [f"| {shown} |" for _, _, shown in cases]
