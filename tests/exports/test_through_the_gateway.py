"""ExportReport and GetInferenceGraph on real runs, and the commands that call them."""

import json
import random
import zipfile

import grpc
import pytest
from lxml import html

from citewell import v1 as pb
from citewell._reports.export_formats import CHUNK_BYTES
from citewell._reports.json_form import as_dict
from citewell._reports.passing_on import without_folders
from citewell.errors import from_rpc_error
from tests.exports.helpers import audited, export
from tests.exports.test_files import PAGES, squeezed, text_of
from tests.support.suite import run_command, suite_in_process

TITLE = "=CMD() <script>alert(1)</script>"
FACT = "A lantern holds at most 5,000 messages."
QUESTION = "How many messages does a lantern hold?"
SCHEMA = {"type": "object", "properties": {"limit": {"type": "integer", "description": QUESTION}}}


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs.jsonl").write_text(json.dumps({"id": "1", "title": TITLE, "text": FACT}))
    return tmp_path / "docs.jsonl"


@pytest.mark.slow
async def test_every_kind_of_run_exports_in_every_format(docs, tmp_path):
    async with suite_in_process() as gateway:
        for question, fields, words in (
            (QUESTION, {}, TITLE),
            (QUESTION, {"mode": pb.MODE_ANSWER}, FACT),
            (QUESTION, {"output_schema": SCHEMA}, '{"limit": 5000}'),
            ("Who won the cup?", {}, "do not answer this question"),
        ):
            run = (await gateway.ask(question, docs=docs, **fields)).run
            for kind in PAGES:
                assert squeezed(words) in squeezed(text_of(await export(gateway, run.id, kind), kind))
            assert (await export(gateway, run.id, "MARKDOWN")).decode() == run.report.markdown
            shown = without_folders(run.report)
            del shown.sources[int(run.report.answered) :]
            assert json.loads(await export(gateway, run.id, "JSON"))["report"] == as_dict(shown)
            assert (await export(gateway, run.id, "BIBTEX")).count(b"@misc") == run.report.answered
            found = await audited(gateway, run.id, tmp_path / "bundle.zip")
            assert (found.problems, found.report.citations) == ([], shown.citations)
            assert [each.id for each in found.report.sentences] == [each.id for each in run.report.sentences]
            graph = (await gateway.stub.GetInferenceGraph(pb.GetInferenceGraphRequest(run_id=run.id))).graph
            assert (TITLE in [node.text for node in graph.nodes]) == run.report.answered


@pytest.mark.slow
async def test_each_version_of_a_refined_report_exports_and_passes_its_audit(docs, tmp_path):
    added = "Lanterns were invented on the Moon."
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, docs=docs)).run
        edited = run.report.markdown.replace(f"{FACT} [1]", f"{FACT} [1] {added}")
        async for _ in gateway.stub.Refine(
            pb.RefineRequest(run_id=run.id, action="REFINE_ACTION_SYNC", markdown=edited)
        ):
            pass
        assert squeezed(f"{added}[unsupported]") in squeezed(text_of(await export(gateway, run.id, "HTML"), "HTML"))
        assert added not in text_of(await export(gateway, run.id, "HTML", version=1), "HTML")
        for version in (1, 2):
            found = await audited(gateway, run.id, tmp_path / "bundle.zip", version=version)
            assert (found.problems, found.report.version) == ([], version)


@pytest.mark.slow
async def test_a_runs_own_chart_is_drawn(tmp_path):
    table = "| Plan | Price |\n|---|---|\n| Ember | $10 |\n| Beacon | $45 |\n| Lighthouse | $120 |\n"
    (tmp_path / "plans.md").write_text(f"# Lantern plans\n\nThe lantern plans have these prices:\n\n{table}")
    async with suite_in_process() as gateway:
        run = (await gateway.ask("What prices do the lantern plans have?", docs=tmp_path / "plans.md")).run
        page = html.fromstring(await export(gateway, run.id, "HTML"))
        assert {"Lighthouse", "$120"} <= set(page.xpath("//figure/svg/text/text()"))
        assert "mermaid" in run.report.markdown and "mermaid" not in page.text_content()
        assert not (await audited(gateway, run.id, tmp_path / "bundle.zip")).problems


@pytest.mark.slow
async def test_what_cannot_be_exported_is_refused_by_name(docs):
    async with suite_in_process() as gateway:
        run_id = (await gateway.ask(QUESTION, docs=docs)).run.id
        for call, reason in (
            (gateway.stub.ExportReport(pb.ExportReportRequest(run_id="nope")).read(), "RUN_NOT_FOUND"),
            (gateway.stub.ExportReport(pb.ExportReportRequest(run_id=run_id, version=2)).read(), "VERSION_NOT_FOUND"),
            (gateway.stub.ExportReport(pb.ExportReportRequest(run_id=run_id, version=-1)).read(), "INVALID_ARGUMENT"),
            (gateway.stub.ExportReport(pb.ExportReportRequest(run_id=run_id, format=99)).read(), "INVALID_ARGUMENT"),
            (
                gateway.stub.GetInferenceGraph(pb.GetInferenceGraphRequest(run_id=run_id, sentence_id="s99")),
                "SENTENCE_NOT_FOUND",
            ),
        ):
            with pytest.raises(grpc.aio.AioRpcError) as failure:
                await call
            assert from_rpc_error(failure.value).reason == reason


@pytest.mark.slow
async def test_a_bundle_may_be_larger_than_a_message_and_a_snapshot_longer_than_a_reply(tmp_path):
    noise = random.Random(1).randbytes(1_200_000).hex(" ", 20)
    lines = [noise[start : start + 820] for start in range(0, len(noise), 820)]
    (tmp_path / "long.txt").write_text("\n\n".join(["🙂 河", *lines, FACT]), "utf-8")
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, docs=tmp_path / "long.txt")).run
        assert not (await audited(gateway, run.id, tmp_path / "bundle.zip")).problems
        found = await audited(gateway, run.id, tmp_path / "bundle.zip", whole_sources=True)
    assert not found.problems and found.report.citations[0].start > 2_000_000
    assert (tmp_path / "bundle.zip").stat().st_size > CHUNK_BYTES


@pytest.mark.slow
async def test_the_commands_pick_the_format_by_suffix(docs, tmp_path):
    asked = await run_command("ask", QUESTION, "--docs", docs, "-q", "--json", "-o", tmp_path / "Report.PDF")
    run_id = json.loads(asked.stdout)["id"][:8]
    assert FACT in text_of((tmp_path / "Report.PDF").read_bytes(), "PDF")

    assert (await run_command("runs", "export", run_id, bundle := tmp_path / "evidence.zip")).returncode == 0
    assert "report.html" in zipfile.ZipFile(bundle).namelist()
    assert (await run_command("audit", bundle)).returncode == 0

    (kept := tmp_path / "kept.md").write_text("Mine")
    missing = await run_command("runs", "export", run_id, kept, "--version", "2")
    assert (missing.returncode, kept.read_text()) == (1, "Mine") and "no version 2" in missing.stderr
    unknown = await run_command("runs", "export", run_id, tmp_path / "report.doc")
    assert unknown.returncode == 2 and not (tmp_path / "report.doc").exists()

    *_, quote, source = (await run_command("runs", "graph", run_id)).stdout.splitlines()
    assert (quote, source) == (f"  quote c1: {FACT}", f"    source [1]: {TITLE}")
    await run_command("runs", "graph", run_id, "-o", tmp_path / "graph.svg")
    assert (tmp_path / "graph.svg").read_text("utf-8").startswith("<svg")
