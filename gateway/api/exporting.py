"""Gathers what an export needs, and has the reporting service render it."""

import asyncio
import re
import tempfile
from collections.abc import AsyncGenerator
from typing import Any

from citewell import v1 as pb
from citewell._reports.export_formats import CHUNK_BYTES, FILE_KINDS
from citewell._reports.json_form import as_json
from citewell._reports.notes import planned_queries
from citewell._reports.passing_on import cited_only, drop_uncited_documents, without_folders
from citewell.errors import InvalidArgument

from ..runtime.redaction import Redactor
from ..runtime.services import Services, ask_now
from ..runtime.store.store import Store
from .bundling import write_bundle

_RENDER_TIMEOUT_S = 300
_LONGEST_NAME = 60
_BUNDLE_BYTES_IN_MEMORY = 8_000_000


async def export_report(
    store: Store, services: Services, request: pb.ExportReportRequest
) -> AsyncGenerator[pb.ExportReportResponse]:
    kind = request.format or pb.EXPORT_FORMAT_MARKDOWN
    if kind not in FILE_KINDS:
        raise InvalidArgument(f"There is no format {kind}.", field="format")
    if request.whole_sources and kind != pb.EXPORT_FORMAT_BUNDLE:
        raise InvalidArgument("Only a bundle (.zip) can hold whole sources.", field="whole_sources")
    run = await _to_pass_on(store, services, request.run_id, request.version, kind)
    suffix, media_type = FILE_KINDS[kind]
    response = pb.ExportReportResponse(file_name=_file_stem(run.report) + suffix, media_type=media_type)
    with tempfile.SpooledTemporaryFile(_BUNDLE_BYTES_IN_MEMORY) as file:
        if kind == pb.EXPORT_FORMAT_BUNDLE:
            page, _ = await _content(services, run, pb.EXPORT_FORMAT_HTML)
            warnings = await write_bundle(
                Redactor(store, services), run, page, file, whole_sources=request.whole_sources
            )
        else:
            content, warnings = await _content(services, run, kind)
            await asyncio.to_thread(file.write, content)
        response.warnings.extend(warnings)
        file.seek(0)
        response.content = await asyncio.to_thread(file.read, CHUNK_BYTES)
        yield response
        while content := await asyncio.to_thread(file.read, CHUNK_BYTES):
            yield pb.ExportReportResponse(content=content)


async def inference_graph(
    store: Store, services: Services, request: pb.GetInferenceGraphRequest
) -> pb.GetInferenceGraphResponse:
    report = (await _to_pass_on(store, services, request.run_id, request.version)).report
    wanted = pb.TraceReportRequest(report=report, sentence_id=request.sentence_id)
    traced: pb.TraceReportResponse = await ask_now(services.reporting.TraceReport, wanted, "reporting")
    return pb.GetInferenceGraphResponse(graph=traced.graph, svg=traced.svg)


async def _to_pass_on(
    store: Store, services: Services, run_id: str, version: int, kind: pb.ExportFormat.ValueType | None = None
) -> pb.ResearchRun:
    """The run with that version of its report. Every export is made of this alone."""
    report = await store.report(run_id, version)
    run = await store.run(run_id)
    run.report.CopyFrom(report)
    await Redactor(store, services).run(run)
    if kind == pb.EXPORT_FORMAT_BUNDLE:
        # The report lists the queries of the run that first made it.
        first = await store.run(run.refinement.run_id) if run.HasField("refinement") else run
        run.report.CopyFrom(await asyncio.to_thread(cited_only, run, planned_queries(first)))
    run = await asyncio.to_thread(without_folders, run)
    if kind == pb.EXPORT_FORMAT_JSON:
        await asyncio.to_thread(drop_uncited_documents, run)
    return run


def _file_stem(report: pb.Report) -> str:
    """Letters and digits of the title. The version keeps it from being a name that Windows reserves."""
    words = "-".join(re.findall(r"[^\W_]+", report.title.lower()))
    return f"{words[:_LONGEST_NAME].rstrip('-') or 'report'}-v{report.version}"


async def _content(
    services: Services, run: pb.ResearchRun, kind: pb.ExportFormat.ValueType
) -> tuple[bytes, list[pb.Warning]]:
    if kind == pb.EXPORT_FORMAT_MARKDOWN:
        return run.report.markdown.encode(), []
    if kind == pb.EXPORT_FORMAT_JSON:
        return (await asyncio.to_thread(as_json, run)).encode(), []

    async def whole(request: pb.RenderReportRequest, **call: Any) -> list[pb.RenderReportResponse]:
        return [part async for part in services.reporting.RenderReport(request, **call)]

    wanted = pb.RenderReportRequest(report=run.report, format=kind, research_time=run.end_time)
    parts = await ask_now(whole, wanted, "reporting", _RENDER_TIMEOUT_S)
    return b"".join(part.content for part in parts), [warning for part in parts for warning in part.warnings]
