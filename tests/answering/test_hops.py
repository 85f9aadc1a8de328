"""Answer mode and a report's hops, through the whole suite."""

import asyncio

import pytest

from citewell import v1 as pb
from citewell._server.local_models import EMBEDDERS
from tests.answering.helpers import BRIDGE, TEXTS, number_of
from tests.gateway.helpers import assert_whole_stream, start_run
from tests.reports.invariants import assert_checkable
from tests.support.scripted_model import Hang, ScriptedModel
from tests.support.suite import suite_in_process
from tests.support.tools import use_published_models
from tests.support.web import Site
from tests.support.web_providers import searxng

BORN = "In what year was the designer of Lanterns born?"


def cited(report):
    return [source.title for source in report.sources if source.reference_number]


async def last_round(gateway, result):
    return (await gateway.stub.GetRound(pb.GetRoundRequest(run_id=result.run.id, round=result.run.rounds))).round


@pytest.mark.slow
async def test_answers_abstentions_and_reports_over_a_folder(docs):
    async with suite_in_process() as gateway:
        scope = {"knowledge_bases": [await gateway.upload(docs)]}

        async def ask(question, mode=pb.MODE_ANSWER, **fields):
            result = await gateway.ask(question, scope=scope, mode=mode, **fields)
            assert_whole_stream(result)
            await assert_checkable(gateway, result)
            return result

        report = (await ask(BORN)).run.report
        assert (report.answered, report.answer, cited(report)) == (True, "1984", ["Lanterns", "Mira Okonkwo"])
        assert "## Answer: 1984" in report.markdown and report.confidence.score > 0

        result = await ask(BRIDGE)
        assert [source.title for source in result.run.report.sources[:2]] == ["Lanterns", "Mira Okonkwo"]
        result = await ask(BRIDGE, limits={"max_rounds": 1})
        assert "Mira Okonkwo" not in [source.title for source in result.run.report.sources]

        result = await ask("In what year was the Zephyr Tower in Lisbon designed?")
        report = result.run.report
        assert (report.answered, report.answer) == (False, "")
        assert "do not answer this question" in report.markdown and "“Zephyr”" in report.markdown
        assert (await last_round(gateway, result)).answer.text == "2019"

        report = (await ask(BORN, pb.MODE_REPORT)).run.report
        assert "designed by Mira Okonkwo" in report.answer and "born 1984" in report.answer
        assert "## 答案：1342米" in (await ask("青石河发源的山海拔多少米？")).run.report.markdown


@pytest.mark.slow
async def test_names_are_followed_on_the_web_but_private_ones_only_when_shared(docs, monkeypatch):
    for path in docs.iterdir():
        if not path.read_text("utf-8").startswith("# Lanterns"):
            path.unlink()
    with Site() as site:
        site.page("/mira", "Mira Okonkwo", *[TEXTS["Mira Okonkwo"]] * 4)
        site.route("/search", searxng(site.documents))
        settings = {"CITEWELL_SEARCH_PROVIDERS": "searxng", "CITEWELL_SEARXNG_URL": site.url}
        for name, value in site.environment(CITEWELL_WEB_PATIENCE_S="30", **settings).items():
            monkeypatch.setenv(name, value)
        async with suite_in_process() as gateway:

            async def queries(question, **scope):
                before = len(site.asked("/search"))
                result = await gateway.ask(question, scope={"web": True, **scope}, mode=pb.MODE_ANSWER)
                assert_whole_stream(result)
                return " ".join(request.params["q"] for request in site.asked("/search")[before:]), result.run

            base = [await gateway.upload(docs)]
            sent, _ = await queries(BRIDGE, knowledge_bases=base)
            assert "designer" in sent and "Okonkwo" not in sent
            sent, run = await queries(BRIDGE, knowledge_bases=base, share_private_queries=True)
            assert "Okonkwo" in sent and "Mira Okonkwo" in [source.title for source in run.report.sources]

            sent, run = await queries("What is the population of the home of Mira Okonkwo?")
            assert "Enugu" in sent and "q1/round-2/search-2" in [step.step for step in run.usage.steps]
            assert list(run.report.sources[0].providers) == ["searxng"]


@pytest.mark.slow
async def test_a_model_is_called_once_a_hop_and_a_restart_repeats_no_finished_hop(docs, monkeypatch):
    def script(request):
        picks = [number_of("designed by", request), number_of("Enugu", request)]
        if picks[1] == 999:
            return {"sentences": picks, "certainty": "open", "queries": ["Mira Okonkwo"]}
        if len(model.requests) == 2:
            return Hang()
        return {"sentences": picks, "certainty": "proven", "answer": "Enugu", "false_premise": True}

    with ScriptedModel(script) as model:
        model.configure(monkeypatch)
        async with suite_in_process(stop_grace_s=0) as gateway:
            scope = {"knowledge_bases": [await gateway.upload(docs)]}
            run_id = await start_run(gateway, BRIDGE, scope=scope, mode=pb.MODE_ANSWER)
            async with asyncio.timeout(30):
                while len(model.requests) < 2:
                    await asyncio.sleep(0.01)
        async with suite_in_process() as gateway:
            result = await gateway.watch(run_id)
            await assert_checkable(gateway, result)
    assert_whole_stream(result)
    assert (result.run.report.answer, len(model.requests), result.run.usage.total.model_calls) == ("Enugu", 3, 2)
    assert result.run.report.sentences[0].kind == pb.SENTENCE_KIND_CONNECTIVE
    assert "Mira Okonkwo in 2019" in model.requests[2].user and cited(result.run.report) == ["Lanterns", "Mira Okonkwo"]


@pytest.mark.slow
async def test_a_chinese_question_finds_and_quotes_english_documents(docs, monkeypatch):
    use_published_models(monkeypatch, EMBEDDERS["multilingual"])
    async with suite_in_process(resume_runs="watched") as gateway:
        for mode in (pb.MODE_REPORT, pb.MODE_ANSWER):
            report = (await gateway.ask("食堂几点开门？", docs=docs, mode=mode)).run.report
            quotes = [citation.quote for citation in report.citations]
            assert quotes[: 1 if mode == pb.MODE_REPORT else None] == ["The canteen opens at eight."]
