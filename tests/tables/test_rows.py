"""The file of rows, as people save it."""

import csv
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from citewell import v1 as pb
from citewell._client.table import column_of, table_request
from citewell.errors import InvalidArgument

NAMES = ["Acme, Inc.", "Müller & Söhne"]


def read(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = table_request(path, None, per_document=False)
    return [table.row_heading, *(column.name for column in table.columns)], [[r.name, *r.cells] for r in table.rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.txt", "Acme, Inc.\nMüller & Söhne"),
        ("rows.txt", " Acme, Inc. \r\n\r\nMüller & Söhne\t\r\n".encode("utf-16")),
        ("rows.csv", "Acme, Inc.\nMüller & Söhne\n"),
        ("rows.csv", 'Company\n"Acme, Inc."\nMüller & Söhne\n'.encode("utf-8-sig")),
    ],
)
def test_a_list_has_a_name_a_line(tmp_path, name, content):
    assert read(tmp_path / name, content)[1] == [[name] for name in NAMES]


@pytest.mark.parametrize(
    "content",
    [
        'Firm,Founded\n"Acme, Inc.",1921\nMüller & Söhne\n',
        'Firm, Founded\n"Acme, Inc.", 1921\nMüller & Söhne,\n',
        "sep=;\nOur suppliers;;\n;;\nFirm;Founded;\nAcme, Inc.;1921;\nMüller & Söhne;;\n;;\n",
        "Firm\tFounded\nAcme, Inc.\t1921\nMüller & Söhne\t\n",
        ',Firm,Founded,Sources\n0,"Acme, Inc.",1921,a.md\n1,Müller & Söhne,,\n',
    ],
)
def test_a_sheet_to_fill_in_has_a_header_and_keeps_its_cells(tmp_path, content):
    assert read(tmp_path / "rows.csv", content) == (["Firm", "Founded"], [[NAMES[0], "1921"], [NAMES[1], ""]])


def test_a_workbook_is_read_and_a_damaged_one_named(tmp_path):
    book = Workbook()
    for line in (["Suppliers"], [], [None, "Firm", "Signed:date"], [None, "Acme", datetime(2020, 3, 4)], [None, 7]):
        book.active.append(line)
    book.save(tmp_path / "rows.xlsx")
    assert read(tmp_path / "rows.xlsx") == (["Firm", "Signed"], [["Acme", "2020-03-04"], ["7", ""]])
    with pytest.raises(InvalidArgument, match="no workbook that can be opened"):
        read(tmp_path / "cut.xlsx", (tmp_path / "rows.xlsx").read_bytes()[:200])
    with pytest.raises(InvalidArgument, match="'Notice' in row 1 has no heading"):
        read(tmp_path / "two.csv", "Details,Values,\nFirm,Founded,Notice\nAcme,,\n")
    with pytest.raises(InvalidArgument, match="the first column must have the rows' names"):
        read(tmp_path / "turned.csv", "Founded,Firm\n,Acme\n")
    with pytest.raises(InvalidArgument, match="No row is given"):
        read(tmp_path / "empty.txt", "\n")


WORDS = st.text('ab,;" é', max_size=6).map(lambda text: " ".join(f"x{text}".split()))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.lists(WORDS, min_size=2, max_size=2), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path, rows, delimiter):
    with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["Firm", "Note"], *rows])
    assert read(tmp_path / "rows.csv") == (["Firm", "Note"], rows)


def test_a_column_may_have_a_type_and_a_unit():
    assert column_of("Revenue:number:USD million") == pb.Column(
        name="Revenue", type="COLUMN_TYPE_NUMBER", unit="USD million"
    )
    assert column_of("Ratio: debt to equity") == pb.Column(name="Ratio: debt to equity")
