"""From a vague question to an audited export, with the server killed wherever it waits for its user."""

import zipfile
from contextlib import asynccontextmanager

import pytest

from citewell import v1 as pb
from citewell._cli import main
from tests.gateway.helpers import start_run
from tests.refining.helpers import refine, saying, write_docs
from tests.reports.invariants import assert_checkable
from tests.steering.helpers import BOTH, headings, pause_of, respond
from tests.support.suite import Server, gateway_at


@asynccontextmanager
async def server_that_is_then_killed():
    with Server() as server:
        async with gateway_at(await server.started()) as gateway:
            yield gateway


async def export(gateway, run_id, kind, path):
    request = pb.ExportReportRequest(run_id=run_id, format=f"EXPORT_FORMAT_{kind}")
    path.write_bytes(b"".join([part.content async for part in gateway.stub.ExportReport(request)]))
    return path


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_clarify_revise_accept_refine_and_export_outlive_every_kill(tmp_path):
    async with server_that_is_then_killed() as gateway:
        scope = {"knowledge_bases": [await gateway.upload(write_docs(tmp_path / "docs"))]}
        run_id = await start_run(gateway, "Lanterns", steering=BOTH, scope=scope)
        assert (await pause_of(gateway, run_id, 1)).clarification.questions
    async with server_that_is_then_killed() as gateway:
        await respond(gateway, run_id, 1, answers={"texts": ["sizing, plans"]})
        assert headings((await pause_of(gateway, run_id, 2)).review.plan) == ["Overview", "Sizing", "Plans"]
    async with server_that_is_then_killed() as gateway:
        await respond(gateway, run_id, 2, revise_comment="Add a section on closing.")
        assert headings((await pause_of(gateway, run_id, 3)).review.plan)[-1] == "Closing"
    async with server_that_is_then_killed() as gateway:
        await respond(gateway, run_id, 3, accepted=True)
        result = await gateway.watch(run_id)
        await assert_checkable(gateway, result)
    run, first = result.run, result.run.report
    assert [event.sequence for event in result.events] == list(range(1, run.last_sequence + 1))
    assert len(result.of_kind(pb.EVENT_KIND_WAITING)) == len(result.of_kind(pb.EVENT_KIND_RESUMED)) == 3
    assert "## Closing" in first.markdown

    async with server_that_is_then_killed() as gateway:
        second = (await refine(gateway, run, "NEW_TASK", instruction="When does the canteen open?")).run.report
        assert "opens at eight" in second.markdown
    async with server_that_is_then_killed() as gateway:
        edited = second.markdown.replace("opens at eight", "opens at eleven")
        third = (await refine(gateway, run, "SYNC", version=2, markdown=edited)).run.report
        assert saying(third, "opens at eleven").check.verdict != pb.VERDICT_SUPPORTED
    async with server_that_is_then_killed() as gateway:
        final = (await refine(gateway, run, "FINISH")).run.report
        assert final.final and final.markdown == third.markdown

    async with server_that_is_then_killed() as gateway:
        oldest = await gateway.stub.GetReport(pb.GetReportRequest(run_id=run_id, version=1))
        assert oldest.report == first and [each.version for each in oldest.versions] == [1, 2, 3, 4]
        assert (await export(gateway, run_id, "MARKDOWN", tmp_path / "r.md")).read_text("utf-8") == final.markdown
        with zipfile.ZipFile(await export(gateway, run_id, "DOCX", tmp_path / "r.docx")) as word:
            assert "opens at eleven" in word.read("word/document.xml").decode()
        bundle = await export(gateway, run_id, "BUNDLE", tmp_path / "r.zip")
    assert main(["audit", str(bundle)]) == 0
