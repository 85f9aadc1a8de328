"""Steering with the real services."""

import re

import pytest

from citewell import v1 as pb
from tests.gateway.helpers import start_run
from tests.refining.helpers import refine, saying
from tests.reports.invariants import assert_checkable
from tests.steering.helpers import BOTH, headings, pause_of, respond
from tests.support.model_replies import a_plan, all_stated
from tests.support.scripted_model import ScriptedModel
from tests.support.suite import suite_in_process
from tests.support.web import Site
from tests.support.web_providers import searxng

FOLLOW_UP = {"conversation_id": "talk", "follow_up": True}


@pytest.mark.slow
async def test_answers_remarks_and_an_edit_shape_the_report(docs):
    async with suite_in_process() as gateway:
        scope = {"knowledge_bases": [await gateway.upload(docs)]}
        in_layers = pb.EXECUTION_METHOD_DEPENDENCY_DRIVING
        run_id = await start_run(gateway, "Lanterns", steering=BOTH, scope=scope, execution_method=in_layers)
        assert "aspects of “Lanterns”" in (await pause_of(gateway, run_id, 1)).clarification.questions[0]
        await respond(gateway, run_id, 1, answers={"texts": ["sizing, plans", "no"]})
        assert headings((await pause_of(gateway, run_id, 2)).review.plan) == ["Overview", "Sizing", "Plans"]
        await respond(gateway, run_id, 2, revise_comment="Drop plans and add a section on closing.")
        review = (await pause_of(gateway, run_id, 3)).review
        assert headings(review.plan) == ["Overview", "Sizing", "Closing"]
        await respond(gateway, run_id, 3, revise_outline=f"{review.outline}\n# Threads\nbuilds on: closing")
        await pause_of(gateway, run_id, 4)
        await respond(gateway, run_id, 4, accepted=True)
        result = await gateway.watch(run_id)
        await assert_checkable(gateway, result)
    text = result.run.report.markdown.partition("## Sizing")[2]
    places = [text.index(words) for words in ("5,000", "## Closing", "always close", "## Threads", "not thread safe")]
    assert places == sorted(places) and "give nothing" not in result.run.report.markdown
    assert result.run.report.title == "Lanterns"
    assert any('Writing "Closing"' in event.text for event in result.events)


def model_script(request):
    if request.schema_name == "PlanReply":
        sizing = ("Sizing", "How full may a lantern be?", "lantern messages full")
        closing = ("Closing", "How is it closed?", "close lantern")
        return a_plan("lanterns", sizing, closing, domain="software", builds_on=[[], [1]])
    if request.schema_name == "AnalysisReply":
        wanted = "always close" if "<part>How is it closed" in request.user else "5,000"
        number = int(re.search(rf"\[(\d+)\] [^\n]*{wanted}", request.user)[1])
        return {"findings": [[number]], "coverage": "full"}
    if request.wants("stated"):
        return all_stated()
    if "<section>Closing" in request.user:
        return "You should always close a lantern with `dim()`. [1]"
    return "Lanterns should never hold more than 5,000 messages. [1]"


@pytest.mark.slow
async def test_a_model_reads_and_writes_with_the_findings_that_a_section_builds_on(docs, monkeypatch):
    with ScriptedModel(model_script) as model:
        model.configure(monkeypatch)
        async with suite_in_process() as gateway:
            in_layers = pb.EXECUTION_METHOD_DEPENDENCY_DRIVING
            result = await gateway.ask("How do I run a lantern?", docs=docs, execution_method=in_layers)
            await assert_checkable(gateway, result)
    [reading] = [request.user for request in model.requests if "<part>How is it closed" in request.user]
    [writing] = [request.user for request in model.requests if "<section>Closing" in request.user]
    assert "5,000" in reading.partition("<builds_on>")[2] and "5,000" in writing
    assert [section.heading for section in result.run.report.sections][:3] == ["Answer", "Sizing", "Closing"]
    assert not result.run.warnings


@pytest.fixture
def site(monkeypatch):
    with Site() as site:
        site.page(
            "/otters",
            "Sea otters",
            "Sea otters are marine mammals that live along the coasts of the northern Pacific Ocean.",
            "Sea otters eat urchins, crabs and clams, which they crack open with stones on their chests.",
        )
        site.route("/search", searxng(site.documents))
        settings = {"SEARCH_PROVIDERS": "searxng", "SEARXNG_URL": site.url, "WEB_PATIENCE_S": "30"}
        for name, value in site.environment(**{f"CITEWELL_{key}": value for key, value in settings.items()}).items():
            monkeypatch.setenv(name, value)
        yield site


@pytest.mark.slow
async def test_a_follow_up_is_answered_from_a_page_that_the_web_no_longer_gives(site):
    async with suite_in_process() as gateway:
        first = await gateway.ask("What are sea otters?", depth=pb.DEPTH_QUICK, **FOLLOW_UP)
        site.documents.clear()
        second = await gateway.ask("What do they eat?", depth=pb.DEPTH_QUICK, **FOLLOW_UP)
        alone = await gateway.ask("What do sea otters eat?", depth=pb.DEPTH_QUICK, conversation_id="talk")
        filtered = await gateway.ask("What do they eat?", scope={"include_domains": ["example.org"]}, **FOLLOW_UP)
    assert (first.run.restated_question, second.run.restated_question) == ("", "What do sea otters eat?")
    assert "urchins" in second.run.report.answer
    assert second.run.report.sources[0].id == first.run.report.sources[0].id
    assert not alone.run.report.sources and not filtered.run.report.sources


@pytest.mark.slow
async def test_a_follow_up_keeps_to_the_documents_and_tells_the_web_nothing_of_them(site, docs):
    async with suite_in_process() as gateway:
        await gateway.ask("What is a lantern?", docs=docs, **FOLLOW_UP)
        second = await gateway.ask("Is it thread safe?", **FOLLOW_UP)
        assert "not thread safe" in second.run.report.answer and not site.requests
        third = await gateway.ask("Do otters use it?", docs=docs, scope={"web": True}, **FOLLOW_UP)
        sent = " ".join(request.target for request in site.requests).lower()
        assert "otters" in sent and "lantern" not in sent
        assert "TURNS_WITHHELD" in [warning.reason for warning in third.run.warnings]


@pytest.mark.slow
async def test_a_run_with_no_conversation_is_followed_up_by_its_id(docs):
    async with suite_in_process() as gateway:
        first = (await gateway.ask("What is a lantern?", docs=docs)).run
        second = (await gateway.ask("Is it thread safe?", conversation_id=first.id, follow_up=True, docs=docs)).run
        # The second has a conversation, so its id names none.
        stray = (await gateway.ask("Is it thread safe?", conversation_id=second.id, follow_up=True, docs=docs)).run
    assert "lantern" in second.restated_question and "not thread safe" in second.report.answer
    assert not stray.restated_question


@pytest.mark.slow
async def test_a_refinement_tells_the_web_nothing_that_a_private_follow_up_was_reworded_with(site, docs):
    async with suite_in_process() as gateway:
        await gateway.ask("What is a lantern?", docs=docs, **FOLLOW_UP)
        run = (await gateway.ask("Is it thread safe?", **FOLLOW_UP)).run
        await refine(gateway, run, "SUPPLEMENTARY_SEARCH", saying(run.report, "not thread safe"), scope={"web": True})
    sent = " ".join(request.target for request in site.requests).lower()
    assert "lantern" in run.restated_question and "thread" in sent and "lantern" not in sent


@pytest.mark.slow
async def test_a_refinement_knows_the_answers_to_the_clarifying_questions(docs, monkeypatch):
    with ScriptedModel(lambda request: "") as model:
        model.configure(monkeypatch)
        async with suite_in_process() as gateway:
            scope = {"knowledge_bases": [await gateway.upload(docs)]}
            run_id = await start_run(
                gateway, "Lanterns", steering={"clarify": True}, scope=scope, model_profile="local"
            )
            await pause_of(gateway, run_id, 1)
            await respond(gateway, run_id, 1, answers={"texts": ["sizing", "on ferries"]})
            run = (await gateway.watch(run_id)).run
            await refine(gateway, run, "POLISH", *run.report.sentences[:2], model_profile="default")
    assert "ferries" in model.requests[0].user
