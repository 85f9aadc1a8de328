"""Every action with no language model, through the whole suite."""

import asyncio
import re

import grpc
import pytest

from citewell import v1 as pb
from citewell.errors import from_rpc_error
from tests.refining.helpers import QUESTION, refine, request_for, saying, shown, without, write_docs
from tests.support.suite import suite_in_process
from tests.support.web import Site
from tests.support.web_providers import searxng

CONFIRMING = "# Lantern handbook\n\nIt is recommended to add readers before adding memory.\n"
OPPOSED = (
    "# Field notes\n\nLanterns should never hold more than 9,000 messages, because a full lantern slows every writer.\n"
)
MEMORY = "Each message takes 2 KB of memory until a reader confirms it."
SIZING = "# Capacity\n\n## Sizing\n\nFor sizing, allow one reader for every 800 waiting messages.\n"


@pytest.fixture
async def gateway():
    async with suite_in_process() as gateway:
        yield gateway


@pytest.fixture
async def run(gateway, tmp_path):
    return (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run


async def get_report(gateway, run, version=0):
    return await gateway.stub.GetReport(pb.GetReportRequest(run_id=run.id, version=version))


async def refusal(call):
    with pytest.raises(grpc.aio.AioRpcError) as failure:
        await (call.read() if hasattr(call, "read") else call)
    return from_rpc_error(failure.value)


def reasons(result):
    return [warning.reason for warning in result.run.warnings if warning.reason != "NO_ENTAILMENT_MODEL"]


@pytest.mark.slow
async def test_each_action_makes_a_version_and_the_old_ones_stay(gateway, run, tmp_path):
    written, limit = run.report, saying(run.report, "5,000")
    first = (await without(gateway, run, "2 KB")).report
    expanded = await refine(gateway, run, "EXPAND", limit, request_id="once")
    assert (added := expanded.streamed_text).endswith(f"{MEMORY} [1]")
    assert expanded.run.report.markdown.replace(f"\n\n{added}", "") == first.markdown
    assert (await refine(gateway, run, "EXPAND", limit, request_id="once")).events == expanded.events
    assert reasons(await refine(gateway, run, "EXPAND", limit)) == ["NOTHING_CHANGED"]

    advice = saying(first, "add readers")
    span = pb.Selection(start=limit.markdown_start + 5, end=advice.markdown_start + 1)
    shortened = (await refine(gateway, run, "SHORTEN", selection=span)).run.report
    assert shortened.markdown == expanded.run.report.markdown.replace(f" {shown(first, advice)}", "")

    polished = (await refine(gateway, run, "POLISH", limit)).run
    assert (polished.state, polished.error.reason) == (pb.RUN_STATE_FAILED, "MODEL_REQUIRED")

    extended = await refine(gateway, run, "NEW_TASK", instruction="When does the canteen open?")
    assert extended.streamed_text.startswith("## When does the canteen open?\n\n")
    assert "The canteen opens at eight on weekdays. [2]" in extended.streamed_text
    section, _, caveat = extended.streamed_text.rpartition("\n\n")
    assert f"{section}\n\n## Limits" in extended.run.report.markdown and "More was researched" in caveat
    unanswered = await refine(gateway, run, "NEW_TASK", instruction="Who invented the telescope?")
    assert unanswered.streamed_text.endswith("The sources that were searched do not answer this question.")

    final = (await refine(gateway, run, "FINISH")).run.report
    assert final.final and final.markdown == unanswered.run.report.markdown
    assert (await refusal(gateway.stub.Refine(request_for(run, "EXPAND", limit)))).reason == "REPORT_FINAL"
    assert (await gateway.get(run.id)).report == final
    assert [each.id for each in (await gateway.stub.ListRuns(pb.ListRunsRequest())).runs] == [run.id]
    oldest = await get_report(gateway, run, 1)
    assert oldest.report == written and (await get_report(gateway, run, 3)).report == expanded.run.report
    actions = [pb.RefineAction.Name(each.action).removeprefix("REFINE_ACTION_") for each in oldest.versions]
    assert actions == ["UNSPECIFIED", "SYNC", "EXPAND", "EXPAND", "SHORTEN", "NEW_TASK", "NEW_TASK", "FINISH"]
    assert [each.run_id for each in oldest.versions[:3:2]] == [run.id, expanded.run.id]


@pytest.mark.slow
async def test_a_fresh_search_adds_confirms_and_disputes_and_its_sources_stay(gateway, run, tmp_path):
    newer = write_docs(tmp_path / "newer", handbook=CONFIRMING, notes=OPPOSED, capacity=SIZING)
    scope = pb.Scope(knowledge_bases=[await gateway.upload(newer)])
    limit, advice, closing = (saying(run.report, words) for words in ("5,000", "add readers", "always close"))

    alone = await refine(gateway, run, "VERIFY", limit, advice)
    assert alone.run.report.markdown == run.report.markdown and "2 not settled" in alone.events[-1].text
    verified = await refine(gateway, run, "VERIFY", limit, advice, closing, scope=scope)
    report = verified.run.report
    verdicts = [saying(report, each.text).verification.verdict for each in (limit, advice)]
    assert verdicts == [pb.VERDICT_CONTRADICTED, pb.VERDICT_SUPPORTED]
    assert shown(report, saying(report, "add readers")).endswith("memory. [1][2]")
    assert "another source says: Lanterns should never hold more than 9,000 messages" in report.markdown
    assert shown(report, saying(report, "always close")) == shown(run.report, closing)

    supplemented = await refine(gateway, run, "SUPPLEMENTARY_SEARCH", limit, scope=scope)
    assert "allow one reader for every 800 waiting messages. [4]" in supplemented.streamed_text
    await refine(gateway, run, "SYNC", markdown=run.report.markdown)

    bases = pb.KnowledgeServiceStub(gateway.channel)
    await bases.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name=scope.knowledge_bases[0]))
    for citation in supplemented.run.report.citations:
        assert (await gateway.snapshot(citation.source_id))[citation.start : citation.end] == citation.quote


@pytest.mark.slow
async def test_more_on_a_labelled_paragraph_leaves_the_label_where_it_is(gateway, tmp_path):
    entry = "<dl><dt>lantern.dim(wait)</dt><dd><p>{}</p><p>See the index.</p><p>{}</p></dd></dl>"
    first, second = "You should call it to close a lantern safely.", "Readers are given ten more seconds."
    (tmp_path / "api.html").write_text(f"<h1>Reference</h1>{entry.format(first, second)}", "utf-8")
    run = (await gateway.ask("How do I close a lantern?", docs=tmp_path / "api.html")).run
    edited = run.report.markdown.replace(f" {second} [1]", "").replace(f"\n\n{second} [1]", "")
    run = (await refine(gateway, run, "SYNC", markdown=edited)).run
    label, *_ = opening = run.report.sentences[:2]
    assert label.layout == pb.LAYOUT_RUN_IN_HEADING and second not in run.report.markdown
    assert (await refine(gateway, run, "EXPAND", *opening)).streamed_text == f"{second} [1]"


@pytest.mark.slow
async def test_sync_keeps_the_users_words_and_marks_those_without_support(gateway, run):
    first = (await without(gateway, run, "2 KB")).report
    edited = (
        first.markdown.replace("more than 5,000", "more than 50,000")
        .replace("It is recommended to add readers", "Add readers")
        .replace("## Limits", f"## Our view\n\n{MEMORY} We *love* <b>otters</b>.\n\n## Limits")
    )
    synced = await refine(gateway, run, "SYNC", markdown="\ufeff" + edited.replace("\n", "\r\n"))
    report = synced.run.report
    assert [shown(report, sentence) for sentence in report.sentences if sentence.id.startswith("v3")] == [
        shown(first, saying(first, "5,000")).replace("5,000", "50,000").replace("[1]", "[contradicted]"),
        "Add readers before adding memory. [unchecked]",
        f"{MEMORY} [1]",
        "We love \\<b>otters\\</b>. [unsupported]",
        "- The first version was made with no language model. It has been edited since.",
    ]
    assert reasons(synced) == ["FORMATTING_DROPPED", *["SENTENCE_UNSUPPORTED"] * 3]
    assert "50,000" not in report.answer
    assert reasons(await refine(gateway, run, "SYNC", markdown=report.markdown)) == ["NOTHING_CHANGED"]
    mended = (await refine(gateway, run, "SYNC", markdown=report.markdown.replace("50,000", "5,000"))).run.report
    assert shown(mended, saying(mended, "5,000")) == shown(first, saying(first, "5,000"))


@pytest.mark.slow
async def test_a_chart_follows_its_table_and_a_renamed_section_keeps_its_role(gateway, tmp_path):
    rows = "| Ember | $10 |\n| Torch | $20 |\n| Flare | $30 |\n| Beacon | $45 |\n"
    docs = write_docs(tmp_path / "docs", plans=f"# Lantern plans\n\n## Prices\n\n| Plan | Price |\n|---|---|\n{rows}")
    run = (await gateway.ask("What is the price of each lantern plan?", docs=docs)).run
    first = run.report
    (chart,) = first.charts
    edited = re.sub(r"\| Flare.*\n", "", first.markdown).replace("## Answer", "## Costs")
    shorter = await refine(gateway, run, "SYNC", markdown=edited + "\n[7] A book of mine\n")
    report = shorter.run.report
    assert reasons(shorter) == ["REFERENCES_IGNORED"] and "\n## Costs\n" in report.markdown
    assert [(each.id, sorted(p.value for p in each.points)) for each in report.charts] == [(chart.id, [10, 20, 45])]
    restored = (await refine(gateway, run, "SYNC", markdown=first.markdown)).run.report
    assert shown(restored, saying(restored, "Flare")) == "| Flare | $30 [1] |"
    assert restored.markdown == first.markdown
    assert [(s.id, s.role) for s in report.sections] == [(s.id, s.role) for s in first.sections]
    wrong = await refine(gateway, run, "SYNC", markdown=restored.markdown.replace("| $45", "| $99"))
    assert not wrong.run.report.charts and reasons(wrong) == ["SENTENCE_UNSUPPORTED", "CHART_REMOVED"]


@pytest.mark.slow
async def test_edits_at_once_are_all_kept_unless_they_clash(gateway, run):
    await assert_no_edit_is_lost(gateway, run)


@pytest.mark.slow
async def test_edits_at_once_on_postgresql(postgres_server, monkeypatch, tmp_path):
    monkeypatch.setenv("CITEWELL_DATABASE_URL", postgres_server.create_database())
    async with suite_in_process() as gateway:
        await assert_no_edit_is_lost(gateway, (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run)


async def assert_no_edit_is_lost(gateway, run):
    first = run.report

    def edit(old, new):
        assert old in first.markdown
        return refine(gateway, run, "SYNC", version=1, markdown=first.markdown.replace(old, new))

    results = await asyncio.gather(
        edit("avoid losing the last messages", "is fun"),
        edit("avoid losing the last messages", "is dull"),
        edit("before adding memory", "on Tuesdays"),
        refine(gateway, run, "NEW_TASK", version=1, instruction="When does the canteen open?"),
    )
    (failed,) = (result.run for result in results if result.run.state != pb.RUN_STATE_SUCCEEDED)
    assert failed.error.reason == "EDIT_CONFLICT" and saying(first, "always close").id in failed.error.message
    latest = (await get_report(gateway, run)).report
    assert latest.version == 4 and "on Tuesdays" in latest.markdown and "opens at eight" in latest.markdown
    assert ("is fun" in latest.markdown) != ("is dull" in latest.markdown)
    stale = request_for(run, "SHORTEN", saying(first, "always close"), version=1)
    assert (await refusal(gateway.stub.Refine(stale))).reason == "EDIT_CONFLICT"
    assert (await refine(gateway, run, "FINISH", version=3)).run.error.reason == "EDIT_CONFLICT"


@pytest.mark.slow
async def test_private_words_do_not_reach_the_web(tmp_path, monkeypatch):
    with Site() as site:
        site.route("/search", searxng(site.documents))
        for name, value in site.environment(CITEWELL_SEARCH_PROVIDERS="searxng", CITEWELL_SEARXNG_URL=site.url).items():
            monkeypatch.setenv(name, value)
        async with suite_in_process() as gateway:
            run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
            limit, scope = saying(run.report, "5,000"), pb.Scope(web=True)
            await refine(gateway, run, "EXPAND", limit, scope=scope)
            await refine(gateway, run, "SYNC", markdown=run.report.markdown.replace("the last messages", "a fire"))
            assert not site.asked("/search")
            for action in ("VERIFY", "SUPPLEMENTARY_SEARCH"):
                assert (await refine(gateway, run, action, limit, scope=scope)).run.state == pb.RUN_STATE_SUCCEEDED
            asked = " ".join(request.params["q"] for request in site.asked("/search")).lower()
            assert "lanterns" in asked and "5,000" not in asked and "sizing" not in asked
            scope.share_private_queries = True
            await refine(gateway, run, "VERIFY", limit, scope=scope)
            assert "5,000" in site.asked("/search")[-1].params["q"]


@pytest.mark.slow
async def test_bad_requests_are_refused_by_name_and_make_no_version(gateway, run):
    limit, note = saying(run.report, "5,000"), saying(run.report, "Confidence is")
    for request, named in [
        (pb.RefineRequest(run_id=run.id), "action"),
        (pb.RefineRequest(run_id=run.id, action=99), "action"),
        (request_for(run, "EXPAND"), "selection"),
        (request_for(run, "EXPAND", selection=pb.Selection(start=5, end=10**6)), "selection"),
        (request_for(run, "EXPAND", pb.Sentence(id="s999")), "SENTENCE_NOT_FOUND"),
        (request_for(run, "SHORTEN", note), "NOTHING_SELECTED"),
        (request_for(run, "FINISH", limit), "selection"),
        (request_for(run, "NEW_TASK", instruction=" ? "), "instruction"),
        (request_for(run, "SYNC"), "markdown"),
        (request_for(run, "SYNC", markdown="x" * 500_001), "markdown"),
        (request_for(run, "EXPAND", limit, version=2), "VERSION_NOT_FOUND"),
        (request_for(run, "EXPAND", limit, version=-1), "version"),
        (request_for(pb.ResearchRun(id="none"), "FINISH"), "RUN_NOT_FOUND"),
        (request_for(run, "VERIFY", limit, scope=pb.Scope(knowledge_bases=["none"])), "KNOWLEDGE_BASE_NOT_FOUND"),
    ]:
        error = await refusal(gateway.stub.Refine(request))
        assert named in (error.reason, error.field), error.message
    assert len((await get_report(gateway, run)).versions) == 1
