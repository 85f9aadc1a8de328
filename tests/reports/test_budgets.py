"""Runs that reach their budgets, with the real services and a scripted model."""

import pytest
from google.protobuf.json_format import ParseDict
from google.protobuf.struct_pb2 import Struct

from citewell import v1 as pb
from tests.refining.helpers import QUESTION, assert_sound, refine, saying, write_docs
from tests.refining.test_with_model import BODY
from tests.reports.test_with_model import Script
from tests.support.scripted_model import Hang, ScriptedModel
from tests.support.suite import run_command, suite_in_process
from tests.support.web import Site
from tests.support.web_providers import searxng

FACT = "When does the canteen open on weekdays?"
FIELDS = {"opens": {"type": "string", "description": FACT}, "soup": {"type": "string"}}
SCHEMA = ParseDict({"type": "object", "properties": FIELDS}, Struct())


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel(Script(BODY)) as model:
        model.configure(monkeypatch)
        monkeypatch.setenv("CITEWELL_LLM_PRICES", "scripted=1000/1000")
        yield model


@pytest.fixture
def docs(tmp_path):
    return write_docs(tmp_path / "docs")


def tokens(result):
    return result.run.usage.total.prompt_tokens + result.run.usage.total.completion_tokens


def assert_cut_short(result, bound):
    run, report = result.run, result.run.report
    assert (run.state, report.cut_short_by) == (pb.RUN_STATE_SUCCEEDED, bound), run.error
    assert [each.subject for each in run.warnings if each.reason == "BUDGET_REACHED"] == [bound]
    assert not any("fell back" in each.message for each in run.warnings)
    limits = report.markdown.partition("## Limits")[2].partition("\n## ")[0]
    assert limits.count("cut short by its budget") == 1 and "no gap or failure" not in limits
    assert run.HasField("refinement") or result.streamed_text == report.markdown


@pytest.mark.slow
async def test_tokens_and_money_bound_every_kind_of_run(model, docs):
    async with suite_in_process() as gateway:
        whole = await gateway.ask(QUESTION, docs=docs, budget={"max_tokens": 10**6, "max_cost": 1000})
        assert not whole.run.report.cut_short_by and not whole.run.warnings
        assert whole.run.usage.total.cost == pytest.approx(tokens(whole) / 1000)

        in_writing = await gateway.ask(QUESTION, docs=docs, budget={"max_tokens": 3500})
        in_research = await gateway.ask(QUESTION, docs=docs, budget={"max_cost": 2.5})
        for result, bound, most, model_planned in (
            (in_writing, "tokens", 3500, True),
            (in_research, "cost", 2500, False),
        ):
            assert_cut_short(result, bound)
            assert_sound(result.run.report)
            assert 0 < tokens(result) <= most and result.run.report.citations
            paid = {step.stage for step in result.run.usage.steps if step.usage.model_calls}
            assert (pb.STAGE_INTENT in paid) == model_planned
        text = in_research.run.report.markdown
        assert text.count("losing the last messages") == 1 and "No language model was used" not in text

        calls, nothing = len(model.requests), {"max_tokens": 0}
        for fields in ({"mode": pb.MODE_ANSWER}, {"output_schema": SCHEMA}):
            result = await gateway.ask(FACT, docs=docs, budget=nothing, **fields)
            assert_cut_short(result, "tokens")
        for action in ("POLISH", "EXPAND"):
            latest = (await gateway.get(whole.run.id)).report
            result = await refine(gateway, whole.run, action, saying(latest, "5,000"), budget=nothing)
            assert_cut_short(result, "tokens")
        assert "2 KB" in result.run.report.markdown and len(model.requests) == calls


@pytest.mark.slow
async def test_time_ends_a_model_call_and_skips_what_has_not_begun(model, docs):
    model.script = Hang()
    async with suite_in_process() as gateway:
        result = await gateway.ask(QUESTION, docs=docs, budget={"max_seconds": 1})
        assert_cut_short(result, "time")
        assert result.run.report.answered
        result = await gateway.ask(FACT, docs=docs, output_schema=SCHEMA, budget={"max_seconds": 0})
        assert_cut_short(result, "time")
        assert not result.run.usage.total.searches


@pytest.mark.slow
async def test_a_bound_on_cost_needs_a_price(model, docs):
    done = await run_command("ask", QUESTION, "--docs", docs, "--max-cost", "0.5", CITEWELL_LLM_PRICES="other=1/1")
    assert done.returncode == 1 and "scripted=INPUT/OUTPUT" in done.stderr and not model.requests


@pytest.mark.slow
async def test_pages_are_bounded(monkeypatch):
    with Site() as site:
        for number in range(12):
            text = f"Sea otters keep warm with dense fur, as survey {number} of the coast has found. "
            site.page(f"/otters/{number}", f"Otters {number}", text * 4)
        site.route("/search", searxng(site.documents))
        settings = {"SEARCH_PROVIDERS": "searxng", "SEARXNG_URL": site.url, "WEB_PATIENCE_S": "30"}
        for name, value in site.environment(**{f"CITEWELL_{key}": value for key, value in settings.items()}).items():
            monkeypatch.setenv(name, value)
        async with suite_in_process() as gateway:
            result = await gateway.ask("How do sea otters keep warm?", budget={"max_pages": 3})
            unread = await gateway.ask("How do sea otters keep warm?", mode=pb.MODE_ANSWER, budget={"max_pages": 0})
        assert_cut_short(unread, "pages")
        assert sum(len(site.asked(f"/otters/{number}")) for number in range(12)) == 3
    assert_cut_short(result, "pages")
    assert result.run.usage.total.pages_fetched == 3 and result.run.report.citations


@pytest.mark.parametrize(("tokens", "calls"), [("0", 0), ("100000", 1)])
@pytest.mark.slow
async def test_verify_keeps_to_the_budget_of_a_run(monkeypatch, tokens, calls):
    monkeypatch.setenv("CITEWELL_MAX_RUN_TOKENS", tokens)
    with ScriptedModel({"failed": [{"sentence": 1, "verdict": "unsupported"}]}) as model:
        model.configure(monkeypatch)
        async with suite_in_process() as gateway:
            request = pb.VerifyRequest(text="Lanterns give off light.", evidence=["A lantern glows in the dark."])
            reply = await gateway.stub.Verify(request)
    assert len(model.requests) == calls
    assert ("BUDGET_REACHED" in [warning.reason for warning in reply.warnings]) == (not calls)
