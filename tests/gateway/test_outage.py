"""A run whose model is down says so, or fails if its caller prefers that."""

import grpc
import pytest

from citewell import v1 as pb
from citewell.gateway.runtime.store.entries import MOST_WARNINGS
from citewell.services.reporting.document.compose import language_of
from tests.gateway.helpers import QUESTION as OTTERS
from tests.refining.helpers import refine
from tests.reports.conftest import docs  # noqa: F401
from tests.steering.helpers import refusal
from tests.steering.test_whole_suite import model_script
from tests.support.scripted_model import Fault, ScriptedModel
from tests.support.suite import suite_in_process

QUESTION = "How many messages should a lantern hold?"
NOTICE = "The language model was unavailable"
SCHEMA = {"type": "object", "properties": {"messages": {"type": "integer"}}}


@pytest.fixture
def down(monkeypatch):
    monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
    with ScriptedModel(Fault(500)) as model:
        model.configure(monkeypatch)
        yield model


def assert_says_so(result):
    report, last = result.run.report, result.events[-1]
    assert last.finished.model_unavailable and NOTICE in last.text and report.model_unavailable
    assert report.sentences[0].text.startswith(NOTICE) and report.markdown.count(NOTICE) == 1
    assert report.markdown.count("The language model failed in some steps") == 1
    assert result.streamed_text == report.markdown


@pytest.mark.slow
async def test_every_kind_of_run_says_so_at_its_top_and_at_its_end(down, docs):  # noqa: F811
    async with suite_in_process() as gateway:
        for fields in ({"language": "de"}, {"mode": pb.MODE_ANSWER}, {"output_schema": SCHEMA}):
            assert_says_so(result := await gateway.ask(QUESTION, docs=docs, **fields))
            assert result.run.report.language == "en"
        local = await gateway.ask(QUESTION, docs=docs, model_profile="local")
    assert not local.events[-1].finished.model_unavailable and NOTICE not in local.run.report.markdown


@pytest.mark.slow
async def test_so_does_one_whose_model_goes_down_only_as_it_writes(docs, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
    with ScriptedModel(lambda request: model_script(request) if request.schema_name else Fault(500)) as model:
        model.configure(monkeypatch)
        async with suite_in_process() as gateway:
            in_layers = pb.EXECUTION_METHOD_DEPENDENCY_DRIVING
            assert_says_so(await gateway.ask("How do I run a lantern?", docs=docs, execution_method=in_layers))


@pytest.mark.slow
async def test_a_caller_can_ask_for_failure(down, docs):  # noqa: F811
    async with suite_in_process() as gateway:
        for fields in ({}, {"mode": pb.MODE_ANSWER}, {"output_schema": SCHEMA}):
            result = await gateway.ask(QUESTION, docs=docs, require_model=True, **fields)
            assert (result.run.state, result.run.error.reason) == (pb.RUN_STATE_FAILED, "MODEL_UNAVAILABLE")
            assert result.events[-1].finished.model_unavailable and not result.streamed_text
        error = await refusal(gateway.ask(QUESTION, docs=docs, require_model=True, model_profile="local"))
        assert (error.code, error.reason) == (grpc.StatusCode.FAILED_PRECONDITION, "MODEL_REQUIRED")


async def test_an_unknown_profile_is_refused_before_there_is_a_run(docs):  # noqa: F811
    async with suite_in_process() as gateway:
        verifying = pb.VerifyRequest(text="Lanterns glow.", evidence=["Lanterns glow."], model_profile="nope")
        for call in (gateway.ask(QUESTION, docs=docs, model_profile="nope"), gateway.stub.Verify(verifying)):
            assert (await refusal(call)).reason == "MODEL_PROFILE_UNKNOWN"
        assert not (await gateway.stub.ListRuns(pb.ListRunsRequest())).runs


async def test_other_warnings_do_not_crowd_it_out(gateway, services):
    services.warnings = [pb.Warning(reason="PAGE_FAILED", message=str(n)) for n in range(MOST_WARNINGS + 5)]
    services.warnings.append(pb.Warning(reason="MODEL_FALLBACK", message="Down.", cause="MODEL_UNAVAILABLE"))
    result = await gateway.ask(OTTERS)
    assert result.events[-1].finished.model_unavailable
    assert [warning.reason for warning in result.run.warnings[-2:]] == ["MORE_WARNINGS", "MODEL_FALLBACK"]


@pytest.mark.parametrize(
    ("asked", "text", "method", "told"),
    [
        ("de", "The bridge is the oldest in the town.", pb.CHECK_METHOD_VERBATIM, "en"),
        ("pl", "The bridge is the oldest in the town.", pb.CHECK_METHOD_VERBATIM, "en"),
        ("de", "Le pont est le plus ancien de la ville.", pb.CHECK_METHOD_VERBATIM, "fr"),
        ("de-CH", "Die Brücke ist die älteste in der Stadt.", pb.CHECK_METHOD_VERBATIM, "de-CH"),
        ("pl", "Ten most jest najstarszy w mieście.", pb.CHECK_METHOD_VERBATIM, "pl"),
        ("uk", "Цей міст найстаріший у місті.", pb.CHECK_METHOD_VERBATIM, "uk"),
        ("de", "Baujahr: 1957.", pb.CHECK_METHOD_MODEL, "de"),
    ],
)
def test_the_language_is_the_one_that_the_report_is_in(asked, text, method, told):
    report = pb.Report(sentences=[{"text": text, "citation_ids": ["c1"], "check": {"method": method}}])
    assert language_of(report, asked) == told


@pytest.mark.slow
async def test_a_refinement_that_finds_the_model_down_says_so_under_the_limits(down, docs):  # noqa: F811
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, docs=docs, model_profile="local")).run
        result = await refine(
            gateway, run, "NEW_TASK", instruction="When does the canteen open?", model_profile="default"
        )
    assert result.events[-1].finished.model_unavailable and result.run.report.model_unavailable
    assert "The language model failed in some steps" in result.run.report.markdown.partition("## Limits")[2]
