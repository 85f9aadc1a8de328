"""ReportingService."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager

from citewell import v1 as pb
from citewell._reports.export_formats import CHUNK_BYTES
from citewell._server.budgets import ending_model_calls
from citewell._server.limits import MOST_CLAIMS, checked_question
from citewell._server.llm import Models, ModelUnavailable, Role, open_models
from citewell._server.rpc.serving import Binding, Context
from citewell._server.settings import Settings
from citewell._server.usage import Meter
from citewell.errors import InvalidArgument

from .arranging.arrangement import arrange
from .arranging.short_answer import arrange_short_answer
from .drafting.extractive import draft_extractively
from .drafting.repair import repair
from .drafting.with_model import draft_with_model
from .exports import render, trace

_EXPORTS_AT_ONCE = 2


class ReportingServicer:
    def __init__(self, models: Models) -> None:
        self._models = models
        # Exports wait here, and not in the threads that runs need too.
        self._rendering = asyncio.Semaphore(_EXPORTS_AT_ONCE)

    async def ArrangeReport(self, request: pb.ArrangeReportRequest, context: Context) -> pb.ArrangeReportResponse:
        meter = Meter()
        checked_question(request.plan.question)
        if request.HasField("answer"):
            return pb.ArrangeReportResponse(layout=arrange_short_answer(request), usage=meter.usage())
        has_model = self._models.session(Role.WRITING, request.options) is not None
        spent = ending_model_calls(request.run_warnings, request.options.budget) if has_model else []
        request.run_warnings.extend(spent)
        layout = await asyncio.to_thread(arrange, request, extractive=bool(spent) or not has_model)
        return pb.ArrangeReportResponse(layout=layout, usage=meter.usage(), warnings=spent)

    async def DraftSection(
        self, request: pb.DraftSectionRequest, context: Context
    ) -> AsyncIterator[pb.DraftSectionResponse]:
        meter = Meter()
        brief = next((brief for brief in request.layout.sections if brief.id == request.section_id), None)
        if brief is None:
            raise InvalidArgument(f"The layout has no section '{request.section_id}'.", field="section_id")
        if not all(finding.quotes for finding in brief.findings):
            raise InvalidArgument("A finding has no quote.", field="layout.sections.findings")
        model = self._models.session(Role.WRITING, request.options)
        if model is None or not brief.findings:
            for reply in _checkable(draft_extractively(request.layout, brief, request.written)):
                yield reply
            yield pb.DraftSectionResponse(usage=meter.usage())
            return
        warnings: list[pb.Warning] = []
        async with aclosing(draft_with_model(model, request.layout, brief, request.written)) as parts:
            async for part in parts:
                warnings += part.warnings
                for reply in _checkable(part.drafts):
                    yield reply
        yield pb.DraftSectionResponse(usage=meter.usage(model.usage), warnings=warnings)

    async def MakeTemplate(self, request: pb.MakeTemplateRequest, context: Context) -> pb.MakeTemplateResponse:
        from .templates import draft_template, improve

        meter = Meter()
        model = self._models.session(Role.WRITING, request.options)
        draft = await asyncio.to_thread(draft_template, request.structure, is_template=request.is_template)
        if model:
            await improve(model, draft)
        usage = meter.usage(model.usage) if model else meter.usage()
        return pb.MakeTemplateResponse(template_content=draft.text(), usage=usage, warnings=draft.warnings)

    async def RepairDrafts(self, request: pb.RepairDraftsRequest, context: Context) -> pb.RepairDraftsResponse:
        meter = Meter()
        if len(request.rejected) > MOST_CLAIMS:
            raise InvalidArgument(f"There are more than {MOST_CLAIMS} drafts.", field="rejected")
        model = self._models.session(Role.WRITING, request.options)
        drafts, warnings = [pb.Draft() for _ in request.rejected], []
        if model is None:
            return pb.RepairDraftsResponse(drafts=drafts, usage=meter.usage())
        try:
            drafts = await repair(model, request)
        except ModelUnavailable as failure:
            warnings.append(failure.warning("repairing"))
        return pb.RepairDraftsResponse(drafts=drafts, usage=meter.usage(model.usage), warnings=warnings)

    async def ReviseDrafts(self, request: pb.ReviseDraftsRequest, context: Context) -> pb.ReviseDraftsResponse:
        from .drafting.revision import revise

        return await revise(self._models.session(Role.WRITING, request.options), request)

    async def RenderReport(
        self, request: pb.RenderReportRequest, context: Context
    ) -> AsyncIterator[pb.RenderReportResponse]:
        async with self._rendering:
            file = await asyncio.to_thread(render, request)
        yield pb.RenderReportResponse(content=file.content[:CHUNK_BYTES], warnings=file.warnings)
        for start in range(CHUNK_BYTES, len(file.content), CHUNK_BYTES):
            yield pb.RenderReportResponse(content=file.content[start : start + CHUNK_BYTES])

    async def TraceReport(self, request: pb.TraceReportRequest, context: Context) -> pb.TraceReportResponse:
        return await asyncio.to_thread(trace, request)


def _checkable(drafts: Sequence[pb.Draft]) -> list[pb.DraftSectionResponse]:
    """Messages that each fit in one call to CheckClaims."""
    return [pb.DraftSectionResponse(drafts=drafts[i : i + MOST_CLAIMS]) for i in range(0, len(drafts), MOST_CLAIMS)]


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("ReportingService", ReportingServicer(models))]
