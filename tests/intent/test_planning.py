import json

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell.errors import from_rpc_error
from citewell.services.intent.local import plan_locally
from tests.support.model_replies import a_plan
from tests.support.scripted_model import Fault, Raw, Reply, ScriptedModel
from tests.support.services import service

FACT, CONCEPT = pb.QUESTION_KIND_FACT, pb.QUESTION_KIND_CONCEPT
HOW, ADVICE = pb.QUESTION_KIND_IMPLEMENTATION, pb.QUESTION_KIND_BEST_PRACTICE


async def plan(question, **fields):
    async with service("intent") as intent:
        return await intent.PlanResearch(pb.PlanResearchRequest(question=question, **fields))


@pytest.mark.parametrize(
    ("question", "language", "kind", "subject"),
    [
        ("Compare the kettle costs", "en", pb.QUESTION_KIND_CONCEPT, "kettle costs"),
        ("List comprehensions", "en", pb.QUESTION_KIND_CONCEPT, "List comprehensions"),
        ("请比较各套餐的价格", "zh", pb.QUESTION_KIND_CONCEPT, "各套餐的价格"),
        ("What are the best practices for Python asyncio?", "en", ADVICE, "Python asyncio"),
        ("How do I rotate a TLS certificate?", "en", HOW, "rotate a TLS certificate"),
        ("What is a bloom filter?", "en", CONCEPT, "bloom filter"),
        ("How does the with statement work?", "en", CONCEPT, "`with` statement"),
        ("Which isolation levels does MySQL offer?", "en", CONCEPT, "isolation levels MySQL offer"),
        ("What is the default port of Redis?", "en", FACT, "default port of Redis"),
        ("Who founded the Bauhaus?", "en", FACT, "Who founded the Bauhaus"),
        ("In what city was Escher born?", "en", FACT, "what city was Escher born"),
        ("Python asyncio最佳实践", "zh", ADVICE, "Python asyncio"),
        ("什么是光合作用？", "zh", CONCEPT, "光合作用"),
        ("如何备份数据库？", "zh", HOW, "备份数据库"),
        ("长江有多长？", "zh", FACT, "长江有多长"),
    ],
)
async def test_a_question_is_read_for_its_language_kind_and_subject(question, language, kind, subject):
    planned = (await plan(question)).plan
    assert (planned.language, planned.kind, planned.subject) == (language, kind, subject)


async def test_a_broad_question_is_searched_from_five_angles_by_priority():
    planned = (await plan("What are the best practices for Python asyncio?")).plan
    assert [query.priority for query in planned.queries] == [1, 2, 3, 4, 5]
    assert planned.queries[0].angle == pb.ANGLE_BEST_PRACTICE
    assert len({query.angle for query in planned.queries}) == 5
    assert all(query.purpose and query.prefer_official for query in planned.queries)
    assert (planned.domain, planned.strategy) == (pb.DOMAIN_SOFTWARE, pb.STRATEGY_SURVEY)


async def test_a_question_in_another_language_is_searched_in_english_too():
    queries = (await plan("Python asyncio最佳实践", max_queries=2)).plan.queries
    assert [(query.language, query.query) for query in queries] == [
        ("zh", "Python asyncio 最佳实践"),
        ("en", "Python asyncio best practices"),
    ]


@pytest.mark.parametrize(
    "question", ["What is the difference between TCP and UDP?", "TCP vs UDP", "TCP和UDP有什么区别？"]
)
async def test_a_comparison_researches_both_sides(question):
    planned = (await plan(question)).plan
    assert planned.strategy == pb.STRATEGY_COMPARISON
    assert [part.keywords[0] for part in planned.sub_questions] == ["TCP / UDP", "TCP", "UDP"]


async def test_a_long_brief_becomes_short_queries_that_keep_its_subject():
    planned = (
        await plan(
            "Acting as a seasoned consultant, research the market for tidal turbines in Scotland. Please analyze how "
            "tidal turbines are financed by banks and public grants. Which maintenance costs weigh most on operators?"
        )
    ).plan
    queries = [query.query for query in planned.queries]
    assert len(queries) == 3 and "maintenance" in " ".join(queries)
    assert all("tidal turbines" in query and len(query.split()) <= 8 and "consultant" not in query for query in queries)


async def test_a_second_question_inherits_the_subject_that_it_points_to():
    parts = (await plan("What is autovacuum, and how do I tune it?")).plan.sub_questions
    assert [part.keywords[0] for part in parts] == ["autovacuum", "tune it autovacuum"]


@pytest.mark.parametrize(
    ("fields", "field"), [({"question": " \n"}, "question"), ({"language": "no such"}, "language")]
)
async def test_bad_input_names_its_field(fields, field):
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await plan(**{"question": "Why?", **fields})
    assert (refusal.value.code(), from_rpc_error(refusal.value).field) == (grpc.StatusCode.INVALID_ARGUMENT, field)


async def test_a_models_plan_takes_one_call_and_puts_the_core_first(monkeypatch):
    parts = [("背景", "它是什么？", "tide basics"), ("成因", "为何有潮汐？", "tide cause")]
    with ScriptedModel(a_plan("潮汐", *parts, native_queries=["", "潮汐 成因"], background=[1])) as model:
        model.configure(monkeypatch)
        reply = await plan("为什么会有潮汐？")
    assert reply.usage.model_calls == 1
    assert [section.heading for section in reply.plan.outline] == ["背景", "成因"]
    assert [part.question for part in reply.plan.sub_questions] == ["为何有潮汐？", "它是什么？"]
    assert [query.query for query in reply.plan.queries] == ["tide cause", "tide basics", "潮汐 成因"]


async def test_lists_of_unequal_length_still_make_a_plan_and_a_name_keeps_its_digits(monkeypatch):
    reply = a_plan("text", ("UTF-8", "Why is UTF-8 the default?", "text UTF-8 default 97%"))
    reply["queries"].append("text encoding pitfalls")
    with ScriptedModel(reply) as model:
        model.configure(monkeypatch)
        planned = (await plan("How is text stored?")).plan
    assert [section.heading for section in planned.outline] == ["UTF-8", "Pitfalls and limits"]
    assert [part.question for part in planned.sub_questions] == ["Why is UTF-8 the default?", "text encoding pitfalls"]
    assert [query.query for query in planned.queries] == ["text UTF-8 default", "text encoding pitfalls"]


async def test_a_sketch_with_the_queries_comes_while_the_model_is_still_writing(monkeypatch):
    whole = json.dumps(a_plan("tides", ("Cause", "Why are there tides?", "tide cause"), domain="science"))
    with ScriptedModel(Reply(whole[: whole.index("Why are")], hang=True)) as model:
        model.configure(monkeypatch)
        async with service("intent") as intent:
            call = intent.StreamPlan(pb.StreamPlanRequest(request={"question": "Why are there tides?"}))
            sketch = (await call.read()).sketch
            call.cancel()
    assert (sketch.domain, [query.query for query in sketch.queries]) == (pb.DOMAIN_SCIENCE, ["tide cause"])


@pytest.mark.parametrize("refusal", [Fault(400, "response_format cannot be used with stream"), Raw("{}")])
async def test_a_server_that_streams_no_json_is_asked_for_the_plan_whole(monkeypatch, refusal):
    reply = a_plan("tides", ("Cause", "Why are there tides?", "tide cause"))
    with ScriptedModel(lambda request: refusal if request.stream else reply) as model:
        model.configure(monkeypatch)
        async with service("intent") as intent:
            request = pb.StreamPlanRequest(request={"question": "Why are there tides?"})
            replies = [each.planned for _ in range(2) async for each in intent.StreamPlan(request)]
    assert [(each.plan.subject, len(each.warnings)) for each in replies] == [("tides", 0)] * 2
    assert [(request.stream, request.schema_name) for request in model.requests[1:]] == [(False, "PlanReply")] * 2


async def test_a_failing_model_leaves_the_local_plan_and_a_warning(monkeypatch):
    with ScriptedModel(Fault(500)) as model:
        model.configure(monkeypatch)
        monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
        reply = await plan("What is a bloom filter?")
    assert reply.plan.subject == "bloom filter"
    assert [warning.reason for warning in reply.warnings] == ["MODEL_FALLBACK"]


@given(
    st.text("what is the how to vs and 的和区别什么?？. `_", min_size=1).filter(
        lambda text: any(map(str.isalnum, text))
    )
)
def test_any_question_gets_a_plan_whose_parts_all_have_a_section(question):
    planned = plan_locally(question, "en", 3, 1200)
    ids = [part.id for part in planned.sub_questions]
    assert 1 <= len(planned.queries) <= 3
    assert sorted(id_ for section in planned.outline for id_ in section.sub_question_ids) == sorted(ids)
    assert all(query.query.strip() and query.sub_question_id in ids for query in planned.queries)


@pytest.mark.parametrize(
    ("question", "subjects"),
    [
        ("Tell me about backups, the signing keys, and postmortems.", ["backups", "signing keys", "postmortems"]),
        ("Explain tasks and queues in asyncio", ["tasks in asyncio", "queues in asyncio"]),
        ("What should a new engineer know about backups?", ["backups"]),
        ("What do I need to know about tax & pensions?", ["tax", "pensions"]),
        ("Summarise War and Peace", ["War and Peace"]),
        ("Describe Paris, Texas", ["Paris, Texas"]),
        ("Explain the link between salt and blood pressure", ["link between salt and blood pressure"]),
        ("Who founded salt and pepper?", ["Who founded salt and pepper"]),
    ],
)
async def test_a_list_of_subjects_is_researched_one_by_one(question, subjects):
    parts = (await plan(question)).plan.sub_questions
    assert [part.keywords[0] for part in parts if not part.background] == subjects
