"""Tables of comparable figures, and their charts."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._text.phrases import Phrases
from citewell.services.reporting.document.charts import chart_of
from citewell.services.reporting.document.markdown import chart_block
from citewell.services.reporting.drafting.evidence import shown
from tests.support.model_replies import all_stated
from tests.support.scripted_model import ScriptedModel

SAY = Phrases("en")


def chart(table, question=""):
    rows = [line.split("|") for line in table.split("; ")]
    sentences = [pb.Sentence(id=f"s{n}", cells=cells, citation_ids=[f"c{n}"]) for n, cells in enumerate(rows)]
    return chart_of(sentences, "chart1", question, SAY)


@pytest.mark.parametrize(
    ("table", "title", "unit", "values"),
    [
        ("Plan|Price; A|$10; B|$1,045.50; C|$0; Total|$1,055.50", "Price by plan", "$", [10, 1045.5, 0]),
        ("Firm|Sales; A|$1.2 billion; B|$900 million; C|$5 million", "Sales by firm", "$ million", [1200, 900, 5]),
        ("Plan|Kept; A|1 day; B|7 days; C|90 days", "Kept by plan", "days", [1, 7, 90]),
        ("River|Length (km); A|182; B|90; C|12", "Length by river", "km", [182, 90, 12]),
        ("City|Population; A|120; B|90; C|12", "Population by city", "", [120, 90, 12]),
        ("公司|收入; 甲|1.2亿元; 乙|9000万元; 丙|500万元", "收入 by 公司", "万元", [12000, 9000, 500]),
        ("Year|Share; 2024|9%; 2010|2%; 2011|3%", "Share by year", "%", [2, 3, 9]),
    ],
)
def test_comparable_figures_give_bars(table, title, unit, values):
    drawn = chart(table)
    assert (drawn.kind, drawn.title, drawn.unit) == (pb.CHART_KIND_BAR, f"{title}, quoted figures only", unit)
    assert [point.value for point in drawn.points] == values


def test_even_times_give_a_line_down_a_column_or_along_the_row_asked_about():
    down = chart("Quarter|Growth; Q1 2024|-2%; Q4 2023|1%; Q2 2024|3%")
    assert (down.kind, [point.sentence_id for point in down.points]) == (pb.CHART_KIND_LINE, ["s2", "s1", "s3"])
    along = chart("Metric|2021|2022|2023; Revenue|$5|$6|$8; Profit|$1|$3|$2", "How did profit change?")
    assert (along.title, [point.value for point in along.points]) == ("Profit", [1, 3, 2])


@pytest.mark.parametrize(
    "table",
    [
        "Plan|Price; A|$10; B|$45",
        "Plan|Price; A|$10; B|€45; C|$5",
        "Plan|Price; A|$10 a month; B|$45 a year; C|$5 a month",
        "Plan|Price; A|$10; B|up to $45; C|$5",
        "Plan|Price; A|$10; B|n/a; C|$5; D|$7",
        "Plan|Price; A|$10; A|$45; C|$5",
        "Plan|Price; A|$10; B|$10; C|$10",
        "Plan|Speed; A|10 MB; B|45 Mb; C|5 MB",
        "Plan|Size; A|1,5 kg; B|2 kg; C|3 kg",
        "Firm|Profit; A|$10; B|-$45; C|$5",
        "Metric|2024; Margin|10%; Growth|45%; Churn|5%",
        "Name|Value; Timeout|10 s; Lifetime|45 s; Pause|5 s",
        "Service|Port; A|80; B|443; C|22",
        "Tool|Version (stable); A|3.9; B|3.11; C|2.7",
        "Firm|Founded; A|1990; B|2001; C|1850",
        "Firm|Rank; A|1st; B|4th; C|5th",
    ],
)
def test_no_chart_is_better_than_a_misleading_one(table):
    assert chart(table) is None


HOSTILE = ['"', "\n", "```", "<script>", "%%{init: {}}%%", "#35;", "]", "[1]", "\\", "$$", "字", "a" * 30, " "]


@given(st.lists(st.lists(st.sampled_from(HOSTILE)).map("".join), min_size=5, max_size=5))
def test_labels_stay_text(labels):
    points = [pb.ChartPoint(label=label, value=value) for label, value in zip(labels, (1e-7, 2, 1e17), strict=False)]
    block = chart_block(pb.Chart(title=labels[3], unit=labels[4], points=points))
    quoted = r'"(?:(?!%%|\$\$)[^"\n`<>#;\[\]\\{}])+"'
    assert re.fullmatch(
        rf"```mermaid\nxychart-beta( horizontal)?\n +title {quoted}\n +x-axis \[({quoted}, ){{2}}{quoted}\]\n"
        rf" +y-axis ({quoted} )?0 --> 10{{17}}\n +bar \[0.0000001, 2, 10{{17}}\]\n```",
        block,
    )
    assert len(set(re.findall(quoted, block.split("\n")[3]))) == 3


def assert_points_are_quoted(report, values):
    (drawn,) = report.charts
    quotes = {citation.id: citation.quote for citation in report.citations}
    sentences = {sentence.id: sentence for sentence in report.sentences}
    assert sorted(point.value for point in drawn.points) == values
    for point in drawn.points:
        assert point.text in sentences[point.sentence_id].cells
        assert any(point.text in quotes[id_] and point.label in quotes[id_] for id_ in point.citation_ids)
    assert report.markdown[sentences[drawn.after_sentence_id].markdown_end :].startswith(
        f"\n\n{chart_block(drawn)}\n\n"
    )


PRICES = {"Ash": 10, "Elm": 45, "Oak": 30}
KETTLES = "# Kettles\n" + "".join(f"\n## {name}\n\n{name} Kettle costs ${price}.\n" for name, price in PRICES.items())


@pytest.mark.slow
async def test_a_sources_table_is_drawn(ask, docs):
    rows = "| Ash | 10 W |\n| Elm <b | 45 W |\n| Oak | 30 W |\n"
    (docs / "heaters.md").write_text(
        f"# Heaters\n\nThe heaters draw this power:\n\n| Heater | Power |\n|---|---|\n{rows}"
    )
    result = await ask("What power do the heaters draw?")
    assert_points_are_quoted(result.run.report, [10, 30, 45])
    assert [e.answer.chart for e in result.events if e.answer.HasField("chart")] == list(result.run.report.charts)


async def test_a_table_is_not_split_between_the_answer_and_the_body(ask, docs):
    rows = "| North | 120 | 4.1 |\n| South | 45 | 1.5 |\n| East | 80 | 2.4 |\n| West | 33 | 1.1 |\n"
    table = f"| Region | Staff | Sales (USD million) |\n|---|---|---|\n{rows}"
    (docs / "results.md").write_text(f"# Northwind results\n\n## Regions\n\n{table}")
    assert_points_are_quoted((await ask("What are Northwind sales by region?")).run.report, [1.1, 1.5, 2.4, 4.1])


@pytest.mark.slow
async def test_a_writers_invented_row_is_neither_shown_nor_drawn(ask, docs, monkeypatch):
    def script(request):
        numbers = {name: n for n, name in re.findall(r"(?m)^\[(\d+)\] .*?(\w+) Kettle costs", request.user)}
        if request.wants("findings"):
            return {"findings": [[int(n)] for n in numbers.values()], "coverage": "full"}
        if request.wants("stated"):
            return all_stated()
        if "<section>" not in request.user:
            return f"Ash Kettle costs $10 [{numbers.get('Ash')}]."
        prices = (*PRICES.items(), ("Fir", 77))
        return "| Kettle | Cost |\n|---|---|\n" + "".join(f"| {k} | ${p} [{numbers.get(k, 1)}] |\n" for k, p in prices)

    (docs / "kettles.md").write_text(KETTLES)
    with ScriptedModel(script) as model:
        model.configure(monkeypatch)
        report = (await ask("What do the kettles cost?", report_template="# Costs")).run.report
    assert_points_are_quoted(report, [10, 30, 45])
    assert "77" not in report.markdown.partition("## Limits")[0]


@pytest.mark.slow
async def test_a_section_draws_the_column_that_its_heading_names(ask, docs):
    rows = "| North | 120 | $4 |\n| South | 45 | $1 |\n| East | 80 | $2 |\n"
    table = f"| Region | Staff | Sales |\n|---|---|---|\n{rows}"
    (docs / "results.md").write_text(f"# Northwind\n\nNorthwind sells oats to bakers.\n\n## Regions\n\n{table}")
    report = (await ask("Northwind", report_template="# Overview\n# Sales by region")).run.report
    assert report.charts[-1].title == "Sales by region, quoted figures only"


def test_a_writer_sees_the_rows_of_a_table_as_one_table():
    rows = ["| Plan | Price |", "| Ember | $10 |", "| Torch | $20 |"]
    quotes = [pb.Quote(text=row, kind=pb.BLOCK_KIND_TABLE, context=["Plans"]) for row in rows]
    assert shown(quotes).splitlines()[1:] == ["Table:", *rows]
