"""A word that no report cites is planted in a document, and looked for everywhere once that is deleted."""

import asyncio

import pytest

from citewell import v1 as pb
from citewell.services.analysis import server as analysis
from tests.exports.helpers import audited, every_export, exported_text
from tests.gateway.helpers import start_run
from tests.refining.helpers import refine, saying
from tests.steering.helpers import REVIEW, pause_of, refusal, respond
from tests.stored import sample
from tests.stored.first_release import load_first_release
from tests.support.postgres import database_url, postgres_server  # noqa: F401
from tests.support.suite import suite_in_process
from tests.support.web import Site

QUESTION = "How many days of holiday do staff get?"
SCOPE = pb.Scope(knowledge_bases=["kb"])
FACT = "Staff get 28 days of holiday a year."
ROTA = "### Rota\n\nThe rota is kept by Quokka at 4 Elm Street.\n"
HANDBOOK = f"# Handbook\n\n## Under Quokka\n\n### Holiday\n\n{FACT}\n\n{ROTA}"
REQUEST = "# Wombatov's file\n\n## Wombatov sabbatical request\n\nWombatov of the staff wants to be away.\n"
OTHER = "# Closing\n\nThe office closes for a holiday on the first of May.\n"
DOCUMENTS = {"hr/handbook.md": HANDBOOK, "hr/wombatov.md": REQUEST, "hr/closing.md": OTHER}
PLANTED = ("quokka", "wombatov")


async def delete(gateway, *uris, base="kb"):
    knowledge = pb.KnowledgeServiceStub(gateway.channel)
    if uris:
        await knowledge.DeleteDocuments(pb.DeleteDocumentsRequest(knowledge_base=base, uris=uris))
    else:
        await knowledge.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name=base))


async def everything(gateway, source_ids=(), *, exports=False):
    """The text of all that can be read, by the call that gave it."""
    texts, source_ids = {}, set(source_ids)

    async def read(method, **fields):
        texts[f"{method} {fields}"] = str(await sample.call(gateway, method, fields)).lower()

    await read("ListRuns", include_refinements=True)
    for listed in (await gateway.stub.ListRuns(pb.ListRunsRequest(include_refinements=True))).runs:
        run = await gateway.get(listed.id)
        source_ids.update(source.id for source in run.report.sources)
        for method in ("GetRun", "Watch", *["Cancel"] * run.HasField("end_time")):
            await read(method, run_id=run.id)
        for number in range(run.rounds):
            await read("GetRound", run_id=run.id, round=number + 1)
        for version in range(0 if run.HasField("refinement") else run.report.version):
            await read("GetReport", run_id=run.id, version=version + 1)
        if exports and run.HasField("report"):
            files = await every_export(gateway, run.id)
            files["whole"] = await exported_text(gateway, run.id, "BUNDLE", whole_sources=True)
            texts |= {f"{kind} {run.id}": text.lower() for kind, text in files.items()}
    replies = await asyncio.gather(*map(gateway.snapshot, source_ids), return_exceptions=True)
    return texts | {f"GetSource {id_}": str(reply).lower() for id_, reply in zip(source_ids, replies, strict=True)}


def telling(texts, words=PLANTED):
    return [call for call, text in texts.items() if any(word in text for word in words)]


async def assert_checkable(gateway, run_id, path):
    report = (await gateway.get(run_id)).report
    for citation in report.citations:
        assert (await gateway.snapshot(citation.source_id))[citation.start : citation.end] == citation.quote
    assert report.citations and not (await audited(gateway, run_id, path / "bundle.zip")).problems


@pytest.mark.slow
async def test_only_the_cited_quotes_outlive_a_document(database_url, tmp_path):  # noqa: F811
    async with suite_in_process() as gateway:
        await sample.upload(gateway, "kb", DOCUMENTS)
        run = (await gateway.ask(QUESTION, scope=SCOPE, conversation_id="c")).run
        ids = {source.uri: source.id for source in run.report.sources}
        assert not telling({"": run.report.markdown.lower()})
        before = {call.split()[0] for call in telling(await everything(gateway))}
        assert before >= {"GetRun", "GetReport", "GetRound", "GetSource"}

        await delete(gateway, "hr/handbook.md", "hr/wombatov.md")
        expanded = await refine(gateway, run, "EXPAND", saying(run.report, FACT))
        assert "Under Quokka" in run.report.citations[0].context
        run.report.citations[0].ClearField("context")
        assert expanded.run.report.citations == run.report.citations
        assert telling(await everything(gateway, ids.values())) == []
        await assert_checkable(gateway, run.id, tmp_path)

        reply = await gateway.stub.GetSource(pb.GetSourceRequest(source_id=ids["hr/handbook.md"]))
        assert (reply.source.deleted, reply.text.strip()) == (True, FACT)
        part = pb.GetSourceRequest(source_id=reply.source.id, start=HANDBOOK.index("28"), max_length=7)
        assert (await gateway.stub.GetSource(part)).text == "28 days"
        assert (await refusal(gateway.snapshot(ids["hr/wombatov.md"]))).reason == "SOURCE_NOT_FOUND"
        assert await gateway.snapshot(ids["hr/closing.md"]) == OTHER
        await gateway.stub.DeleteRun(pb.DeleteRunRequest(run_id=run.id))
        assert (await refusal(gateway.snapshot(ids["hr/handbook.md"]))).reason == "SOURCE_NOT_FOUND"


@pytest.mark.slow
@pytest.mark.parametrize("uris", [("hr/handbook.md", "hr/wombatov.md"), ()], ids=["documents", "base"])
async def test_no_kind_of_run_and_no_export_tells_more(uris, tmp_path):
    schema = {"type": "object", "properties": {"days": {"type": "integer", "description": QUESTION}}}
    async with suite_in_process() as gateway:
        await sample.upload(gateway, "kb", DOCUMENTS)
        runs = [
            (await gateway.ask(question, scope=SCOPE, conversation_id="c", **fields)).run
            for question, fields in (
                (QUESTION, {}),
                (QUESTION, {"mode": pb.MODE_ANSWER}),
                (QUESTION, {"output_schema": schema}),
                ("Which volcano did the staff climb on Mars?", {"mode": pb.MODE_ANSWER}),
                (QUESTION, {"depth": pb.DEPTH_DEEP, "report_format": pb.REPORT_FORMAT_ACADEMIC}),
            )
        ]
        sentence = saying(runs[0].report, FACT)
        await refine(gateway, runs[0], "VERIFY", sentence)
        ids = {source.id for run in runs for source in run.report.sources}
        assert not telling({"": str([each.quote for run in runs for each in run.report.citations]).lower()})

        await delete(gateway, *uris)
        for action in ("EXPAND", "SHORTEN", *["SUPPLEMENTARY_SEARCH", "VERIFY"] * bool(uris)):
            latest = (await gateway.get(runs[0].id)).report
            assert (await refine(gateway, runs[0], action, saying(latest, FACT))).run.state == pb.RUN_STATE_SUCCEEDED
        if uris:
            await gateway.ask("And who keeps the rota?", conversation_id="c", follow_up=True)
        assert telling(await everything(gateway, ids, exports=True)) == []
        for run in runs:
            replay = await gateway.watch(run.id)
            first = await gateway.stub.GetReport(pb.GetReportRequest(run_id=run.id, version=1))
            assert replay.streamed_text == first.report.markdown
            assert [event.sequence for event in replay.events] == list(range(1, run.last_sequence + 1))
        await assert_checkable(gateway, runs[0].id, tmp_path)


@pytest.mark.slow
async def test_a_replaced_version_lasts_as_long_as_its_document_and_a_copy_as_long_as_any_base_holds_it():
    async with suite_in_process() as gateway:
        for base in ("kb", "copy"):
            await sample.upload(gateway, base, {"a.md": HANDBOOK})
        source_id = (await gateway.ask(QUESTION, scope=SCOPE)).run.report.citations[0].source_id
        await delete(gateway, base="copy")
        await sample.upload(gateway, "kb", {"a.md": OTHER, "same text.md": HANDBOOK})
        assert await gateway.snapshot(source_id) == HANDBOOK
        await delete(gateway, "a.md")
        await sample.upload(gateway, "kb", {"a.md": OTHER})
        assert (await gateway.snapshot(source_id)).strip() == FACT
        await sample.upload(gateway, "copy", {"a.md": HANDBOOK})
        assert await gateway.snapshot(source_id) == HANDBOOK


@pytest.mark.slow
@pytest.mark.parametrize(
    ("uri", "words", "state"),
    [("hr/wombatov.md", ["wombatov"], "SUCCEEDED"), ("hr/handbook.md", ["quokka", "28 days"], "FAILED")],
)
async def test_a_run_under_way_goes_on_unless_it_would_quote_what_was_deleted(uri, words, state, monkeypatch):
    reading, deleted, analyze = asyncio.Event(), asyncio.Event(), analysis.AnalysisServicer.Analyze

    async def held(self, request, context):
        reading.set()
        await deleted.wait()
        return await analyze(self, request, context)

    monkeypatch.setattr(analysis.AnalysisServicer, "Analyze", held)
    async with suite_in_process() as gateway:
        await sample.upload(gateway, "kb", DOCUMENTS)
        asking = asyncio.create_task(gateway.ask(QUESTION, scope=SCOPE))
        await reading.wait()
        await delete(gateway, uri)
        deleted.set()
        result = await asking
        assert pb.RunState.Name(result.run.state) == f"RUN_STATE_{state}"
        assert "DOCUMENT_DELETED" in (result.run.error.reason, *(each.reason for each in result.run.warnings))
        assert (FACT in result.streamed_text) == (state == "SUCCEEDED")
        later = result.events[
            [event.warning.reason or event.finished.error.reason for event in result.events].index("DOCUMENT_DELETED") :
        ]
        assert telling(await everything(gateway) | {"live": str(later).lower()}, words) == []


@pytest.mark.slow
async def test_a_waiting_run_goes_on_without_it():
    async with suite_in_process() as gateway:
        await sample.upload(gateway, "kb", DOCUMENTS)
        run_id = await start_run(gateway, "What holiday do staff get?", scope=SCOPE, steering=REVIEW)
        await pause_of(gateway, run_id, 1)
        await delete(gateway, "hr/handbook.md", "hr/wombatov.md")
        await respond(gateway, run_id, 1, accepted=True)
        assert (await gateway.watch(run_id)).run.state == pb.RUN_STATE_SUCCEEDED
        assert telling(await everything(gateway), (*PLANTED, "28 days")) == []


@pytest.mark.slow
async def test_a_warning_about_a_document_goes_with_it():
    async with suite_in_process() as gateway:
        await sample.upload(gateway, "kb", {"hr/handbook.md": HANDBOOK})
        await sample.upload(gateway, "forum", {"hr/wombatov.md": REQUEST})
        await pb.KnowledgeServiceStub(gateway.channel).UpdateKnowledgeBase(
            pb.UpdateKnowledgeBaseRequest(name="forum", tier=4)
        )
        run = (await gateway.ask(QUESTION, scope=pb.Scope(knowledge_bases=["kb", "forum"]))).run
        assert "wombatov.md" in run.report.markdown and "wombatov.md" in str(run.warnings)
        await delete(gateway, base="forum")
        assert telling(await everything(gateway), ["wombatov"]) == []
        replay = await gateway.watch(run.id)
        assert replay.streamed_text == replay.run.report.markdown
        assert len(replay.streamed_text) == len(run.report.markdown)


@pytest.mark.slow
async def test_what_the_first_release_stored_is_covered(database_url, tmp_path):  # noqa: F811
    async with suite_in_process(api_key=load_first_release()) as gateway:
        before = await everything(gateway)
        uncited = [word for word in ("nautical", "calm weather", "under six") if not telling(_reports(before), [word])]
        assert uncited and telling(before, uncited)
        await delete(gateway, base=sample.BASE)
        assert telling(await everything(gateway), uncited) == []
        (run,) = (await gateway.stub.ListRuns(pb.ListRunsRequest(conversation_id="trip"))).runs
        await assert_checkable(gateway, run.id, tmp_path)


def _reports(texts):
    return {call: text for call, text in texts.items() if call.startswith("GetReport")}


@pytest.mark.slow
async def test_a_crawled_page_that_was_deleted_can_still_be_read_from_the_web(monkeypatch):
    with Site() as site:
        site.page("/leave", "Leave", FACT, "The rota is kept by Quokka.")
        for name, value in site.environment().items():
            monkeypatch.setenv(name, value)
        async with suite_in_process() as gateway:
            await sample.upload(gateway, "kb", {"a.md": OTHER})
            crawl = pb.CrawlSiteRequest(knowledge_base="kb", url=f"{site.url}/leave")
            assert [each async for each in pb.KnowledgeServiceStub(gateway.channel).CrawlSite(crawl)]
            source_id = (
                (await gateway.ask(QUESTION, scope=SCOPE, mode=pb.MODE_ANSWER)).run.report.citations[0].source_id
            )
            await delete(gateway)
            assert "Quokka" not in await gateway.snapshot(source_id)
            again = (await gateway.ask(QUESTION, scope=pb.Scope(urls=[crawl.url]))).run.report
            assert again.citations[0].source_id == source_id and "Quokka" in await gateway.snapshot(source_id)


@pytest.mark.slow
async def test_uncited_words_in_a_reports_notes_go_too():
    schema = {"type": "object", "properties": {"days": {"type": "integer", "maximum": 3, "description": QUESTION}}}
    async with suite_in_process() as gateway:
        await sample.upload(gateway, "kb", DOCUMENTS)
        run = (await gateway.ask(QUESTION, scope=SCOPE, output_schema=schema)).run
        assert "28 days" in run.report.markdown and not run.report.citations
        assert "28 days" not in await exported_text(gateway, run.id, "BUNDLE")
        await delete(gateway, "hr/handbook.md")
        assert telling(await everything(gateway, exports=True), ["28 days"]) == []
