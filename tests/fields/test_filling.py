"""Whole runs with an output schema."""

import json
import re

import grpc
import pytest
from google.protobuf.json_format import MessageToDict

from tests.gateway.helpers import assert_whole_stream
from tests.reports.invariants import assert_checkable
from tests.support.scripted_model import ScriptedModel
from tests.support.suite import run_command, suite_in_process
from tests.tables.helpers import read_cells, read_rows

PAGES = {
    "Brightwater Mills": "Brightwater Mills is a paper maker. Brightwater Mills was founded in 1921 by Edith Varga. "
    "Brightwater Mills has 1,200 employees. Its plants are Northgate and Sallow Creek. Its shares are not traded.",
    "Edith Varga": "Edith Varga was an engineer. Edith Varga was born on 4 March 1880 in Szeged.",
    "Northgate": "Northgate is a paper plant. Northgate was opened in 1950.",
    "Canteen": "The canteen opens at eight. Soup is served on Mondays.",
}
QUESTION = "Tell me about Brightwater Mills"
TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def having(**properties):
    return {"type": "object", "properties": properties}


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    for title, text in PAGES.items():
        (tmp_path / "docs" / f"{title}.md").write_text(f"# {title}\n\n{text}\n")
    return tmp_path / "docs"


async def fill(docs, schema):
    async with suite_in_process() as gateway:
        result = await gateway.ask(QUESTION, docs=docs, output_schema=schema)
        await assert_checkable(gateway, result)
    assert_whole_stream(result)
    return result.run.report


def quotes(report, pointer):
    [field] = [field for field in report.fields if field.pointer == pointer]
    return " ".join(citation.quote for citation in report.citations if citation.id in field.citation_ids)


@pytest.mark.slow
async def test_fields_are_filled_without_a_model_and_null_where_nothing_supports_them(docs):
    report = await fill(docs, having(founded=INTEGER, employees=INTEGER, **{"stock/ticker": TEXT}))
    assert MessageToDict(report.output) == {"founded": 1921, "employees": 1200, "stock/ticker": None}
    assert "1921" in quotes(report, "/founded") and "1,200" in quotes(report, "/employees")
    employees, _, ticker = report.fields
    assert (ticker.pointer, ticker.answered, ticker.citation_ids) == ("/stock~1ticker", False, [])
    assert ticker.confidence.score == 0 < report.confidence.score < 1 and employees.confidence.score > 0
    assert report.answered and "ticker: The sources do not give this." in report.markdown


async def test_a_value_from_a_table_is_shown_with_its_row_under_the_header(docs):
    table = "| Company | Founded | Staff |\n|---|---|---|\n| Brightwater Mills | 1921 | 1,200 |\n| Alder | 1960 | 80 |"
    (docs / "Brightwater Mills.md").write_text(f"# Paper makers\n\n{table}\n")
    report = await fill(docs, having(founded=INTEGER))
    shown = "| Company | Founded | Staff |\n| --- | --- | --- |\n| Brightwater Mills | 1921 | 1,200 [1] |\n\n"
    assert f"**founded: 1921**\n\n{shown}" in report.markdown
    assert "Founded" in quotes(report, "/founded") and "1921" in quotes(report, "/founded")


@pytest.mark.slow
async def test_with_no_model_an_array_is_an_enumeration_and_the_name_is_the_sources_own(docs):
    (docs / "Brightwater Mills.md").write_text(
        "# Paper\n\n## BRIGHTWATER MILLS\n\n- Plants: Northgate and Sallow Creek\n"
    )
    plants = {"type": "array", "items": having(name=TEXT, opened=INTEGER)}
    report = await fill(docs, having(name=TEXT, plants=plants))
    found = [{"name": "Northgate", "opened": 1950}, {"name": "Sallow Creek", "opened": None}]
    assert MessageToDict(report.output) == {"name": "BRIGHTWATER MILLS", "plants": found}


@pytest.mark.slow
async def test_a_question_that_names_no_subject_asks_for_the_fields_alone(docs):
    (docs / "leave.md").write_text("# Time off\n\nStaff get 25 days of annual leave.\n")
    async with suite_in_process() as gateway:
        schema = having(annual_leave_days=INTEGER, dental_plan=TEXT)
        report = (await gateway.ask("What are our benefits?", docs=docs, output_schema=schema)).run.report
    assert MessageToDict(report.output) == {"annual_leave_days": 25, "dental_plan": None}


def reader(facts, rows):
    def script(request):
        if request.wants("questions"):
            return {"questions": re.findall(r"(?m)^\d+\. .*?\): (.*)", request.user)}
        return read_rows(request, rows) if request.wants("rows") else read_cells(request, facts)

    return script


@pytest.mark.slow
async def test_with_a_model_objects_and_arrays_are_filled_and_nothing_is_invented(docs, monkeypatch):
    schema = having(
        founder=having(name=TEXT, born={"type": "string", "format": "date"}),
        auditor=having(name=TEXT, born=INTEGER),
        plants={"type": "array", "items": having(name=TEXT, opened=INTEGER)},
        is_listed={"type": "boolean"},
        sector={"enum": ["forestry", "software"]},
        employees={"type": "integer", "maximum": 100},
        revenue=INTEGER,
    )
    mills = "Brightwater Mills"
    facts = {
        (mills, "founder"): ("founded in", "Edith Varga"),
        ("Edith Varga", "born"): ("born on", "4 March 1880"),
        ("Northgate", "opened"): ("opened in", "1950"),
        (mills, "is listed"): ("not traded", "no"),
        (mills, "sector"): ("paper maker", "forestry"),
        (mills, "employees"): ("1,200", "1,200"),
        (mills, "revenue"): ("1,200", "9 million"),
    }
    with ScriptedModel(reader(facts, {"Northgate": "plants are", "Sallow Creek": "plants are"})) as model:
        model.configure(monkeypatch)
        report = await fill(docs, schema)
    assert MessageToDict(report.output) == {
        "founder": {"name": "Edith Varga", "born": "1880-03-04"},
        "auditor": {"name": None, "born": None},
        "plants": [{"name": "Northgate", "opened": 1950}, {"name": "Sallow Creek", "opened": None}],
        "is_listed": False,
        "sector": "forestry",
        "employees": None,
        "revenue": None,
    }
    fields = {field.pointer: field for field in report.fields}
    assert "founded in" in quotes(report, "/founder/born") and "born on" in quotes(report, "/founder/born")
    assert fields["/founder/born"].confidence.score < fields["/founder/name"].confidence.score
    assert "“1,200”" in fields["/employees"].confidence.reason and not fields["/plants/1/opened"].answered


@pytest.mark.slow
async def test_the_command_prints_the_output_and_the_gateway_refuses_a_bad_schema(docs, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(having(founded=INTEGER, mascot=TEXT)))
    async with suite_in_process() as gateway:
        options = ("--docs", docs, "--schema", tmp_path / "schema.json", "--server", gateway.address)
        result = await run_command("ask", QUESTION, *options)
        with pytest.raises(grpc.aio.AioRpcError, match="'pattern' is not supported") as raised:
            await gateway.ask(QUESTION, docs=docs, output_schema={"pattern": "a"})
    assert (result.returncode, result.stdout) == (0, '{\n  "founded": 1921,\n  "mascot": null\n}\n')
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT


async def test_a_number_is_in_the_field_s_unit_or_null(docs):
    terms = "Brightwater Mills has a notice period of 3 months. Its timeout is 30 seconds."
    (docs / "Brightwater Mills.md").write_text(f"# Brightwater Mills\n\n{terms}\n")
    in_years = {"type": "number", "description": "notice period (in years)"}
    report = await fill(docs, having(notice_days=INTEGER, timeout_ms=INTEGER, notice=in_years))
    assert MessageToDict(report.output) == {"notice_days": None, "timeout_ms": 30_000, "notice": 0.25}
    assert "“3 months”" in report.fields[1].confidence.reason


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.slow
async def test_an_object_is_never_filled_from_two_things_with_like_names(tmp_path, monkeypatch, with_model):
    text = "# Firms\n\nAlder Textiles has 178 employees. Alder Motors was founded in 1878. Birch Foods has 5 employees."
    (tmp_path / "firms.md").write_text(text)

    facts = {"employees": ("178", "178"), "founded": ("1878", "1878")}
    script = reader({(name, key): facts[key] for name in ("Alder", "Alder Motors") for key in facts}, {})
    with ScriptedModel(script) as model:
        if with_model:
            model.configure(monkeypatch)
        async with suite_in_process() as gateway:
            options = {"docs": tmp_path / "firms.md", "output_schema": having(employees=INTEGER, founded=INTEGER)}
            either = (await gateway.ask("Tell me about Alder", **options)).run.report
            motors = (await gateway.ask("Tell me about Alder Motors", **options)).run.report
    assert MessageToDict(either.output) == {"employees": None, "founded": None}
    assert "“Alder Motors”, “Alder Textiles”" in either.fields[0].confidence.reason
    assert MessageToDict(motors.output) == {"employees": None, "founded": 1878}
