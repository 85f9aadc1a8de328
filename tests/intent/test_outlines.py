import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._reports.layers import layers, premises
from citewell._reports.outline import parse_outline
from citewell.errors import InvalidArgument, from_rpc_error
from tests.intent.test_planning import plan
from tests.support.model_replies import a_plan
from tests.support.scripted_model import ScriptedModel

QUESTION = "What is Python asyncio?"
OUTLINE = parse_outline(
    "# 1. Background\n# Tasks\n## Cancellation (core)\nHow a task is stopped.\n## Examples\n# Risks\nBuilds on: Tasks"
)


def keywords_by_heading(planned):
    parts = {part.id: part for part in planned.sub_questions}
    return {s.heading: [parts[id_].keywords[0] for id_ in s.sub_question_ids] for s in planned.outline}


async def test_each_section_without_children_gets_a_part_and_a_query():
    planned = (await plan(QUESTION, outline=OUTLINE, max_queries=1)).plan
    assert planned.fixed_outline and [section.id for section in planned.outline] == [s.id for s in OUTLINE]
    assert keywords_by_heading(planned) == {
        "1. Background": ["Python asyncio"],
        "Tasks": [],
        "Cancellation": ["Python asyncio Cancellation"],
        "Examples": ["Python asyncio Tasks"],
        "Risks": ["Python asyncio Risks"],
    }
    assert "How a task is stopped" in planned.sub_questions[0].question
    assert {query.sub_question_id for query in planned.queries} == {part.id for part in planned.sub_questions}
    assert len({query.query for query in planned.queries}) == 4


async def test_a_model_words_the_parts_but_cannot_change_the_outline(monkeypatch):
    part = ("Tasks > Cancellation", "How is a task cancelled?", "asyncio task cancel 2099")
    with ScriptedModel(a_plan("Python asyncio", part, ("Extra", "What else?", "asyncio extra"))) as model:
        model.configure(monkeypatch)
        planned = (await plan(QUESTION, outline=OUTLINE)).plan
    assert "2. Tasks" in model.requests[0].user
    assert keywords_by_heading(planned)["Cancellation"] == ["asyncio task cancel"]
    assert keywords_by_heading(planned)["Risks"] == ["Python asyncio Risks"]
    assert planned.sub_questions[0].question == part[1] and len(planned.queries) == 4


async def test_a_cycle_is_refused_by_its_headings():
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await plan(QUESTION, outline=parse_outline("# A\nBuilds on: C\n# B\nBuilds on: A\n# C\nBuilds on: B"))
    error = from_rpc_error(raised.value)
    assert error.reason == "OUTLINE_CYCLE"
    assert "'A' builds on 'C', which builds on 'B', which builds on 'A'" in error.message


def test_building_on_a_parent_is_building_on_its_children():
    assert [[section.heading for section in layer] for layer in layers(OUTLINE)] == [
        ["1. Background", "Cancellation", "Examples"],
        ["Risks"],
    ]


@given(st.lists(st.lists(st.integers(0, 5), max_size=2), min_size=6, max_size=6))
def test_every_section_comes_once_and_after_its_premises(links):
    outline = [pb.OutlineSection(id=f"s{n}", depends_on=[f"s{m}" for m in named]) for n, named in enumerate(links)]
    try:
        found = layers(outline)
    except InvalidArgument:
        assert any(m >= n for n, named in enumerate(links) for m in named)
        return
    depth = {section.id: number for number, layer in enumerate(found) for section in layer}
    assert sum(map(len, found)) == len(depth) == 6
    assert all(depth[premise] < depth[id_] for id_, named in premises(outline).items() for premise in named)


async def test_neither_a_long_subject_nor_a_title_drowns_a_sections_topic():
    outline = parse_outline("# Operations brief\n## Overview\n## Point-in-time recovery")
    planned = (await plan("How do I protect PostgreSQL data against loss?", outline=outline)).plan
    assert keywords_by_heading(planned)["Overview"] == [planned.subject]
    assert keywords_by_heading(planned)["Point-in-time recovery"] == ["PostgreSQL Point-in-time recovery"]
    assert all(planned.subject in query.query for query in planned.queries)
