"""Gathers what an export needs, and has the reporting service render it."""

import asyncio
import copy
import re
import tempfile
from collections.abc import AsyncGenerator
from contextlib import closing
from typing import IO, Any

from citewell import v1 as pb
from citewell.bundle import layout
from citewell.bundle.writer import BundleWriter
from citewell.errors import InvalidArgument
from citewell.json_form import as_json
from citewell.reports.addresses import is_local, shown_address
from citewell.reports.export_formats import CHUNK_BYTES, FILE_KINDS

from ..services import Services, ask_now
from ..storage.store import Store

_RENDER_TIMEOUT_S = 300
_LONGEST_NAME = 60
_BUNDLE_BYTES_IN_MEMORY = 8_000_000


async def export_report(
    store: Store, services: Services, request: pb.ExportReportRequest
) -> AsyncGenerator[pb.ExportReportResponse]:
    kind = request.format or pb.EXPORT_FORMAT_MARKDOWN
    if kind not in FILE_KINDS:
        raise InvalidArgument(f"There is no format {kind}.", field="format")
    run = await _with_report(store, request.run_id, request.version)
    suffix, media_type = FILE_KINDS[kind]
    response = pb.ExportReportResponse(file_name=_file_stem(run.report) + suffix, media_type=media_type)
    with tempfile.SpooledTemporaryFile(_BUNDLE_BYTES_IN_MEMORY) as file:
        if kind == pb.EXPORT_FORMAT_BUNDLE:
            await _write_bundle(services, run, file)
        else:
            content, warnings = await _content(services, run, kind)
            response.warnings.extend(warnings)
            await asyncio.to_thread(file.write, content)
        file.seek(0)
        response.content = await asyncio.to_thread(file.read, CHUNK_BYTES)
        yield response
        while content := await asyncio.to_thread(file.read, CHUNK_BYTES):
            yield pb.ExportReportResponse(content=content)


async def inference_graph(
    store: Store, services: Services, request: pb.GetInferenceGraphRequest
) -> pb.GetInferenceGraphResponse:
    report = (await _with_report(store, request.run_id, request.version)).report
    wanted = pb.TraceReportRequest(report=report, sentence_id=request.sentence_id)
    traced: pb.TraceReportResponse = await ask_now(services.reporting.TraceReport, wanted, "reporting")
    return pb.GetInferenceGraphResponse(graph=traced.graph, svg=traced.svg)


async def _with_report(store: Store, run_id: str, version: int) -> pb.ResearchRun:
    report = await store.report(run_id, version)
    run = await store.run(run_id)
    run.report.CopyFrom(report)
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


async def _write_bundle(services: Services, run: pb.ResearchRun, file: IO[bytes]) -> None:
    """Packed here, a snapshot at a time, so that whole pages do not travel on to another service."""
    report = _without_folders(run.report)
    cited = {citation.source_id for citation in report.citations}
    page, _ = await _content(services, run, pb.EXPORT_FORMAT_HTML)
    with closing(BundleWriter(file)) as bundle:
        await asyncio.to_thread(bundle.add, layout.REPORT, (await asyncio.to_thread(as_json, report)).encode())
        await asyncio.to_thread(bundle.add, layout.MARKDOWN, report.markdown.encode())
        await asyncio.to_thread(bundle.add, layout.PAGE, page)
        for snapshot_id, source_id in {s.snapshot_id: s.id for s in report.sources if s.id in cited}.items():
            text = await _snapshot(services, source_id)
            await asyncio.to_thread(bundle.add, layout.snapshot_path(snapshot_id), text.encode())
        bundle.finish(run.id, report.version)


def _without_folders(report: pb.Report) -> pb.Report:
    passed_on = copy.deepcopy(report)
    for source in passed_on.sources:
        if is_local(source.uri):
            source.uri = shown_address(source.uri)
            # A base that --docs makes is named after its folder.
            source.ClearField("knowledge_base")
    return passed_on


async def _snapshot(services: Services, source_id: str) -> str:
    parts, request = [], pb.GetSnapshotRequest(source_id=source_id)
    while True:
        part: pb.GetSnapshotResponse = await ask_now(services.search.GetSnapshot, request, "search")
        parts.append(part.text)
        request.start += len(part.text)
        if not part.text or request.start >= part.total_length:
            return "".join(parts)
