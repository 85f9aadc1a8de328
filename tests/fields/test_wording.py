import pytest

from citewell import v1 as pb
from citewell._reports.output_schema import Node
from citewell._text.language import detect_language
from citewell.gateway.fields.form import Form
from citewell.gateway.fields.wording import Wording
from tests.support.services import service

TEXT, INTEGER, BOOLEAN = Node("string"), Node("integer"), Node("boolean")


@pytest.mark.parametrize(
    ("question", "name", "node", "expected"),
    [
        ("Acme Corp", "foundedYear", INTEGER, "When was Acme Corp founded?"),
        ("Give me the key facts about Acme.", "num_employees", INTEGER, "How many employees does Acme have?"),
        ("Who founded Acme, and when?", "CEO", TEXT, "Who is the CEO of Acme?"),
        ("Describe the director of Jaws", "birth_place", TEXT, "What is the birth place of the director of Jaws?"),
        ("Which city is Acme in?", "city", TEXT, "Which city is Acme in?"),
        ("Why did Acme fail?", "answer", TEXT, "Why did Acme fail?"),
        ("What is Acme?", "is_public", BOOLEAN, "Is Acme public?"),
        ("Acme", "f1", Node("string", title="Head office"), "What is the Head office of Acme?"),
        ("Acme", "f1", Node("string", description="Where is it based?"), "Where is Acme based?"),
        ("Acme", "f1", Node("string", description="Who audits Acme?"), "Who audits Acme?"),
        ("介绍一下青石河", "长度", INTEGER, "青石河的长度是什么？"),
    ],
)
async def test_a_field_becomes_a_question(question, name, node, expected):
    async with service("intent") as intent:
        plan = (await intent.PlanResearch(pb.PlanResearchRequest(question=question))).plan
    form = Form(Node("object", properties={name: node}), Wording(plan, detect_language(question)), {})
    assert form.open_questions == [expected]
