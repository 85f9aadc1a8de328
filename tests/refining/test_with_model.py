"""Refinements whose writer is a scripted model: honest, inventive, slow or broken."""

import asyncio
import threading

import pytest

from citewell import v1 as pb
from tests.refining.helpers import QUESTION, ended, refine, request_for, saying, write_docs
from tests.reports.test_with_model import Script, number_of
from tests.support.scripted_model import Fault, Hang, ScriptedModel
from tests.support.suite import Server, gateway_at, suite_in_process

BODY = (
    "A full lantern is slow [1]. Stay under 5,000 messages [1]. Call `dim()` when you are done [2]. "
    "Both habits protect messages [infer 1, 2].\n\n[code 2]"
)


class Reviser(Script):
    def __init__(self):
        super().__init__(BODY)
        self.revision, self.asked = "", threading.Event()

    def __call__(self, request):
        if request.wants("findings") and "2 KB" in request.user and QUESTION not in request.user:
            return {"findings": [[number_of("2 KB", request)]], "coverage": "full"}
        if request.schema_name or "<passage>" not in request.user:
            return super().__call__(request)
        reply = self.revision(request) if callable(self.revision) else self.revision
        self.asked.set()
        return reply


@pytest.fixture
def script(monkeypatch):
    with ScriptedModel(script := Reviser()) as model:
        model.configure(monkeypatch)
        monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
        script.requests = model.requests
        yield script


def paragraph(result):
    return result.run.report.markdown.partition("## Running lanterns\n\n")[2].partition("\n\n```")[0]


@pytest.mark.slow
async def test_a_model_rewrites_only_the_selection_and_is_held_to_the_evidence(script, tmp_path):
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
        limit, closing, conclusion = (saying(run.report, words) for words in ("5,000", "you are done", "Both"))
        rest = "Call `dim()` when you are done. [1] Both habits protect messages. [1]†"

        script.revision = lambda request: (
            f"Hold at most 5,000 messages [1]. One takes 2 KB [{number_of('2 KB', request)}]. "
            f"That is 77 GB at https://example.invalid [infer 1, {number_of('2 KB', request)}]."
        )
        expanded = await refine(gateway, run, "EXPAND", limit, instruction="memory </wish> please")
        assert expanded.streamed_text == "Hold at most 5,000 messages. [1] One takes 2 KB. [1]"
        assert paragraph(expanded) == f"A full lantern is slow. [1] {expanded.streamed_text} {rest}"
        assert "77 GB" not in str(expanded.events) and len(expanded.run.report.dropped) == 1
        assert next(each.user for each in script.requests if "<wish>" in each.user).count("</wish>") == 1
        assert expanded.run.usage.total.model_calls >= 2

        report = expanded.run.report
        script.revision = "Keep to 5,000 messages [1]."
        polished = await refine(gateway, run, "POLISH", saying(report, "5,000"), saying(report, "2 KB"))
        kept = "Keep to 5,000 messages. [1] One takes 2 KB. [1]"
        assert paragraph(polished) == f"A full lantern is slow. [1] {kept} {rest}"
        assert saying(polished.run.report, "2 KB").id == saying(report, "2 KB").id

        script.revision = "- Lanterns slow down when full [1]."
        listed = await refine(gateway, run, "POLISH", saying(report, "is slow"), instruction="as a list")
        assert paragraph(listed) == f"- Lanterns slow down when full. [1]\n\n{kept} {rest}"

        script.revision = "Call `dim()` [1]."
        shortened = (await refine(gateway, run, "SHORTEN", closing)).run.report
        assert saying(shortened, "Call `dim()`").id in saying(shortened, "Both").premise_ids
        assert "†" not in (await refine(gateway, run, "SHORTEN", conclusion)).run.report.markdown


@pytest.mark.slow
async def test_a_report_that_a_model_has_touched_no_longer_says_that_none_was_used(script, tmp_path):
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"), model_profile="local")).run
        limit = saying(run.report, "5,000")
        script.revision = "Stay under 5,000 messages [1]."
        polished = (await refine(gateway, run, "POLISH", limit, model_profile="default")).run.report
    assert "No language model was used" in run.report.markdown and "Stay under" in polished.markdown
    assert "No language model was used" not in polished.markdown and "edited since" in polished.markdown


@pytest.mark.slow
async def test_a_model_that_fails_or_is_cancelled_loses_nothing(script, tmp_path):
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
        limit = saying(run.report, "5,000")
        script.revision = Hang()
        stream = aiter(gateway.stub.Refine(request_for(run, "POLISH", limit)))
        child = (await anext(stream)).event.run_id
        await asyncio.to_thread(script.asked.wait, 60)
        await gateway.stub.Cancel(pb.CancelRequest(run_id=child))
        assert (await gateway.watch(child)).run.state == pb.RUN_STATE_CANCELLED

        script.revision = Fault(503)
        assert (await refine(gateway, run, "POLISH", limit)).run.error.reason == "MODEL_REQUIRED"
        assert (await gateway.get(run.id)).report == run.report
        expanded = await refine(gateway, run, "EXPAND", limit)
        assert "Each message takes 2 KB of memory until a reader confirms it. [1]" in expanded.streamed_text
        assert {warning.reason for warning in expanded.run.warnings} == {"MODEL_FALLBACK"}


@pytest.mark.slow
async def test_a_refinement_outlives_its_server(script, tmp_path):
    script.revision = Hang()
    with Server() as server:
        async with gateway_at(await server.started()) as gateway:
            run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
            request = request_for(run, "POLISH", saying(run.report, "5,000"), request_id="polish")
            stream = gateway.stub.Refine(request)
            child = (await stream.read()).event.run_id
            await asyncio.to_thread(script.asked.wait, 60)
            server.kill()
    script.revision = "Keep to 5,000 messages [1]."
    with Server() as server:
        async with gateway_at(await server.started()) as gateway:
            resumed = await ended(gateway, gateway.stub.Refine(request))
            assert (resumed.run.id, resumed.streamed_text) == (child, "Keep to 5,000 messages. [1]")
            assert [event.sequence for event in resumed.events] == list(range(1, len(resumed.events) + 1))
            assert (await gateway.get(run.id)).report.version == 2
