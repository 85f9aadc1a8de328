"""A value is right, or it is not given."""

import docx
import openpyxl
import pytest

from citewell import v1 as pb
from tests.answering.helpers import number_of, request_for
from tests.reports.invariants import assert_checkable
from tests.support.scripted_model import ScriptedModel
from tests.support.services import service
from tests.support.suite import suite_in_process

TEXTS = {
    "Limits": "The storage quota is 10 GB. The upload limit is 500 MB per file. The notice period is 3 months. "
    "The Pro plan has a price of 45 EUR a month, or 480 EUR a year. Employees work in 3 plants.",
    "仁和医院": "该院有床位260张，医生90人。",
    "Alder Motors": "Alder Motors has 900 engineers.",
    "Alder Textiles": "Alder Textiles has 178 engineers.",
}


async def test_a_value_keeps_its_unit_and_one_among_several_gives_way_to_its_sentence():
    expected = {
        "What is the storage quota?": ("10 GB", False),
        "What is the upload limit?": ("500 MB per file", False),
        "How many days is the notice period?": ("3 months", False),
        "What is the price of the Pro plan?": ("The Pro plan has a price of 45 EUR a month, or 480 EUR a year.", True),
        "How many employees are there?": ("Employees work in 3 plants.", True),
        "仁和医院有多少床位？": ("260张", False),
        "How many engineers does Alder Textiles have?": ("178", False),
        "How many engineers does Alder have?": ("", False),
    }
    async with service("analysis") as analysis:
        answers = {question: (await analysis.Analyze(request_for(question, TEXTS))).answers[0] for question in expected}
    assert {question: (answer.text, answer.whole) for question, answer in answers.items()} == expected
    assert "“Alder Motors”, “Alder Textiles”" in answers["How many engineers does Alder have?"].gaps[0]


async def test_a_unit_that_a_model_leaves_out_is_put_back(monkeypatch):
    def script(request):
        return {"sentences": [number_of("notice", request)], "answer": "3", "certainty": "proven"}

    with ScriptedModel(script) as model:
        model.configure(monkeypatch)
        async with service("analysis") as analysis:
            reply = await analysis.Analyze(request_for("How many days is the notice period?", TEXTS))
    assert (reply.answers[0].text, reply.answers[0].signals.method) == ("3 months", pb.ANSWER_METHOD_LANGUAGE_MODEL)


@pytest.mark.slow
async def test_a_cell_is_read_by_row_and_column_in_every_format(tmp_path):
    def rows(name):
        return [["Plan", "Seats", "Storage (GB)"], [f"{name} Plus", "50", "100"], [name, "20", "10"]]

    (tmp_path / "docs").mkdir()
    path = tmp_path / "docs" / "plans"
    path.with_suffix(".csv").write_text("\n".join(map(",".join, rows("Comet"))))
    lines = [f"| {' | '.join(row)} |" for row in rows("Meteor")]
    path.with_suffix(".md").write_text("\n".join([lines[0], "|---|---|---|", *lines[1:]]))
    book, document = openpyxl.Workbook(), docx.Document()
    table = document.add_table(0, 3)
    for in_sheet, in_word in zip(rows("Xenon"), rows("Dynamo"), strict=True):
        book.active.append(in_sheet)
        for cell, text in zip(table.add_row().cells, in_word, strict=True):
            cell.text = text
    book.save(path.with_suffix(".xlsx"))
    document.save(path.with_suffix(".docx"))
    expected = {f"How much storage does {name} have?": "10 GB" for name in ("Comet", "Meteor", "Xenon", "Dynamo")}
    expected["How many seats does Comet Max have?"] = ""
    async with suite_in_process() as gateway:
        results = {q: await gateway.ask(q, docs=path.parent, mode=pb.MODE_ANSWER) for q in expected}
        await assert_checkable(gateway, next(iter(results.values())))
    assert {question: result.run.report.answer for question, result in results.items()} == expected


async def test_a_row_is_found_in_a_table_whose_every_passage_has_its_words(tmp_path):
    rows = [f"Alder Motors Unit{n},{n},{'x' * 300}" for n in range(130)]
    (tmp_path / "firms.csv").write_text("\n".join(["Firm,Staff,Notes", *rows, f"Alder Motors,777,{'y ' * 150}"]))
    async with suite_in_process() as gateway:
        question = "How many staff does Alder Motors have?"
        result = await gateway.ask(question, docs=tmp_path / "firms.csv", mode=pb.MODE_ANSWER)
    assert (result.run.report.answer, len(result.run.report.citations)) == ("777", 2)
