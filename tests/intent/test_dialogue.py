import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._reports.outline import parse_outline, render_outline
from citewell.services.intent.follow_up import restated as restate
from citewell.services.intent.local import LocalPlanner
from citewell.services.intent.plans import check_outline
from citewell.services.intent.remarks import follow_remarks
from tests.intent.test_planning import plan
from tests.support.model_replies import a_plan
from tests.support.scripted_model import Fault, ScriptedModel, in_turn
from tests.support.services import service

clarify = LocalPlanner().clarify
OUTLINE = parse_outline("# Overview\n# Costs\n## Fees\n# Pitfalls and limits\nBuilds on: Costs\n# 安全")


@pytest.mark.parametrize(
    ("question", "first_words"),
    [
        ("Tell me about Kubernetes", ["Which aspects", "Should the"]),
        ("What is the best database?", ["Which criteria", "Should the"]),
        ("How does it work?", ["What is"]),
        ("Who founded the Bauhaus?", []),
        ("How do I rotate a TLS certificate?", []),
        ("What are the best practices for Python asyncio?", []),
        ("What is the difference between TCP and UDP?", []),
    ],
)
async def test_only_a_vague_question_is_asked_about(question, first_words):
    assert [" ".join(asked.split()[:2]) for asked in await clarify(question, "en")] == first_words


async def test_answers_name_the_subject_or_become_sections():
    [asked] = await clarify("How does it work?", "en")
    planned = (await plan("How does it work?", clarifications=[{"question": asked, "answer": " Raft\0\n"}])).plan
    assert (planned.question, planned.subject) == ("How does Raft work?", "Raft")
    turns = [
        {"question": q, "answer": a}
        for q, a in zip(await clarify("介绍一下电动车", "zh"), ["电池、价格", "中国"], strict=True)
    ]
    planned = (await plan("介绍一下电动车", clarifications=turns)).plan
    assert [query.query for query in planned.queries[1:]] == ["电动车 中国 电池", "电动车 中国 价格"]


@pytest.mark.parametrize(
    ("turns", "question", "restated"),
    [
        ([("What is Raft?", "")], "How does it elect a leader?", "How does Raft elect a leader?"),
        ([("What is Raft?", "")], "What are its drawbacks?", "What are Raft's drawbacks?"),
        ([("What is Raft?", "")], "Is it safe to add nodes?", "Is it safe to add nodes? (Raft)"),
        ([("What is Raft?", "")], "Who founded the Bauhaus?", "Who founded the Bauhaus?"),
        ([("What is Raft?", ""), ("Is Raft slow?", "")], "And snapshots?", "And snapshots? (Raft)"),
        ([("Who founded the Bauhaus?", "Walter Gropius")], "When was he born?", "When was Walter Gropius born?"),
        ([("Who founded the Bauhaus?", "Walter Gropius")], "When did it close?", "When did Bauhaus close?"),
        ([("How do I rotate a TLS certificate?", "")], "How do I revoke it?", "How do I revoke a TLS certificate?"),
        ([("How long does Birch keep backups?", "")], "And Alder?", "How long does Alder keep backups?"),
        ([("What is Birch's price?", "")], "What about Red Oak?", "What is Red Oak's price?"),
        ([("What did Birch earn in 2023?", "")], "And in 2024?", "What did Birch earn in 2024?"),
        ([("星驰2023年的销量是多少？", "")], "那2024年呢？", "星驰2024年的销量是多少？"),
        ([("Is Birch cheaper than Elm?", "")], "And Alder?", "And Alder? (Elm)"),
        ([("什么是光合作用？", "")], "它需要什么条件？", "光合作用需要什么条件？"),
    ],
)
def test_a_follow_up_gets_the_subject_that_it_lacks(turns, question, restated):
    assert restate(question, [pb.Turn(question=asked, answer=answer) for asked, answer in turns]) == restated


@pytest.mark.parametrize(
    ("remarks", "headings"),
    [
        ("Please drop the costs section, and add one on speed", None),
        ("REMOVE pitfalls; add a section about gRPC and REST.", "Overview|Costs|Fees|安全|gRPC and REST"),
        ("rename overview to “Basics” and move costs last", "Basics|Pitfalls and limits|安全|Costs|Fees"),
        ("删除安全，增加关于性能的章节", "Overview|Costs|Fees|Pitfalls and limits|性能"),
    ],
)
def test_remarks_are_followed_by_rule(remarks, headings):
    outline, warnings = follow_remarks(OUTLINE, remarks)
    assert "|".join(s.heading for s in outline) == (headings or "Overview|Pitfalls and limits|安全|Speed")
    assert not warnings


def test_a_remark_that_no_rule_reads_is_named():
    outline, [warning] = follow_remarks(OUTLINE, "Make it punchier. Remove the weather.")
    assert outline == OUTLINE and "“Make it punchier; Remove the weather”" in warning.message


WORDS = [
    "add",
    "remove",
    "rename",
    "move",
    "to",
    "first",
    "last",
    "costs",
    "fees",
    "overview",
    "pitfalls",
    "安全",
    "删除",
    ";",
    "and",
    '"',
    "\n",
    "the",
]


@given(st.lists(st.sampled_from(WORDS), max_size=20).map(" ".join))
def test_any_remarks_leave_an_outline_that_can_be_planned(remarks):
    outline, _ = follow_remarks(OUTLINE, remarks)
    check_outline(outline)
    assert outline


async def test_a_model_asks_and_restates_but_invents_nothing(monkeypatch):
    replies = in_turn(
        {"questions": ["Planet or element?", "As of 2099?", "Planet or element?", "B?", "C?", "D?"]},
        {"standalone_question": "How heavy is Mercury?"},
        {"standalone_question": "How heavy is Venus?"},
        Fault(400),
    )
    follow_up = pb.RestateQuestionRequest(question="Is it heavy?", turns=[{"question": "What is Mercury?"}])
    with ScriptedModel(replies) as model:
        model.configure(monkeypatch)
        async with service("intent") as intent:
            asked = await intent.ClarifyQuestion(pb.ClarifyQuestionRequest(question="Mercury"))
            restated = [await intent.RestateQuestion(follow_up) for _ in range(3)]
    assert asked.questions == ["Planet or element?", "B?", "C?"]
    assert [reply.question for reply in restated] == ["How heavy is Mercury?", *["Is Mercury heavy?"] * 2]
    assert [[warning.reason for warning in reply.warnings] for reply in restated] == [[], *[["MODEL_FALLBACK"]] * 2]


async def test_a_model_plans_again_from_remarks_and_cannot_make_a_cycle(monkeypatch):
    previous = (await plan("What is Raft?", for_review=True)).plan
    parts = [(name, f"{name}?", f"raft {name}") for name in ("Terms", "Elections")]
    with ScriptedModel(a_plan("Raft", *parts, builds_on=[[2], [1, 2, 9]])) as model:
        model.configure(monkeypatch)
        reply = await plan("What is Raft?", previous=previous, remarks="Make it punchier", with_dependencies=True)
    assert "Make it punchier" in model.requests[0].user and previous.outline[0].heading in model.requests[0].user
    assert [list(section.depends_on) for section in reply.plan.outline] == [[], ["part-1"]] and not reply.warnings


async def test_a_model_that_plans_again_keeps_the_levels_and_marks_of_the_outline(monkeypatch):
    outline = parse_outline("# Costs (core)\nIn euros.\n## Fees\n## Taxes\n# Advice\nBuilds on: Costs")
    previous = (await plan("What is Raft?", outline=outline)).plan
    headings = ("Costs > Fees", "Costs > Taxes", "Costs > Fines", "Support", "Advice")
    with ScriptedModel(a_plan("Raft", *((name, f"{name}?", f"raft {name}") for name in headings))) as model:
        model.configure(monkeypatch)
        planned = (await plan("What is Raft?", previous=previous, remarks="Cover fines and support too")).plan
    assert "1. Costs > Fees" in model.requests[0].user and planned.fixed_outline
    check_outline(planned.outline)
    wanted = "# Costs (core)\nIn euros.\n## Fees\n## Taxes\n## Fines\n# Support\n# Advice\nBuilds on: Costs"
    assert render_outline(planned.outline) == render_outline(parse_outline(wanted))


@pytest.mark.parametrize(
    ("question", "headings"),
    [
        ("Compare the price, backups and support of the hosting plans", ["Price", "Backups", "Support"]),
        ("compare the speed and the cost of Alder and Birch.", ["Speed", "Cost"]),
        ("Compare the price of Alder and the price of Birch", ["How they compare", "Price of Alder", "Price of Birch"]),
    ],
)
async def test_the_aspects_of_a_comparison_are_not_taken_for_its_sides(question, headings):
    assert [section.heading for section in (await plan(question)).plan.outline] == headings
