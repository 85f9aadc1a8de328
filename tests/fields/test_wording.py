import pytest

from citewell import v1 as pb
from tests.support.services import service

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
NUMBER, YEAR = pb.VALUE_TYPE_NUMBER, pb.VALUE_TYPE_YEAR


async def planned(question, **fields):
    async with service("intent") as intent:
        return await intent.PlanFields(pb.PlanFieldsRequest(question=question, **fields))


@pytest.mark.parametrize(
    ("question", "key", "schema", "expected"),
    [
        ("Acme Corp", "foundedYear", INTEGER, ("Acme Corp: founded year", YEAR, "")),
        ("Give me the key facts about Acme.", "num_employees", INTEGER, ("Acme: num employees", NUMBER, "")),
        ("Who founded Acme, and when?", "CEO", TEXT, ("Acme: CEO", 0, "")),
        ("Describe the director of Jaws", "birth_place", TEXT, ("the director of Jaws: birth place", 0, "")),
        ("Which city is Acme in?", "city", TEXT, ("Which city is Acme in?", 0, "")),
        ("Why did Acme fail?", "answer", TEXT, ("Why did Acme fail?", 0, "")),
        ("Acme", "timeout_ms", INTEGER, ("Acme: timeout", NUMBER, "ms")),
        ("What are our benefits?", "annual_leave_days", INTEGER, ("annual leave", NUMBER, "days")),
        ("Acme", "f1", TEXT | {"title": "Head office"}, ("Acme: Head office", 0, "")),
        ("Acme", "f1", TEXT | {"description": "Where is it based?"}, ("Where is Acme based?", 0, "")),
        ("Acme", "f1", TEXT | {"description": "Who audits Acme?"}, ("Who audits Acme?", 0, "")),
        ("介绍一下青石河", "长度", INTEGER, ("青石河的长度", NUMBER, "")),
    ],
)
async def test_a_field_is_asked_for_by_its_own_words(question, key, schema, expected):
    reply = await planned(question, output_schema={"properties": {key: schema}})
    [field] = reply.fields
    assert (field.question.replace("{subject}", reply.plan.subject), field.wanted.type, field.wanted.unit) == expected


@pytest.mark.parametrize(
    ("question", "columns"),
    [
        ("For each supplier: the founding year, staff and city", ["founding year", "staff", "city"]),
        ("For each firm, find its name, its CEO and its revenue (USD).", ["CEO", "revenue (USD)"]),
        ("List the firms that we use: founded and staff", ["founded", "staff"]),
        ("Who signed it? When does it end?", ["Who signed it?", "When does it end?"]),
        ("各公司：成立年份、员工人数和总部", ["成立年份", "员工人数", "总部"]),
    ],
)
async def test_with_no_model_the_columns_are_those_that_the_question_lists(question, columns):
    reply = await planned(question, table={"per_document": True})
    assert [column.name for column in reply.table.columns] == columns
