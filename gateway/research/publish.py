"""Has the report composed, and streams it."""

from citewell import v1 as pb

from ..runtime.context import RunContext
from ..runtime.store.entries import Entry
from . import events


async def compose(context: RunContext, research: pb.ArrangeReportRequest) -> pb.Report:
    request = pb.ComposeReportRequest(research=research)
    composed = await context.ask("compose", pb.STAGE_REPORTING, context.services.reporting.ComposeReport, request)
    return publish(context, composed)


def publish(context: RunContext, composed: pb.ComposeReportResponse) -> pb.Report:
    context.emit(Entry([events.answer(index, piece.text, piece.part) for index, piece in enumerate(composed.pieces)]))
    return composed.report
