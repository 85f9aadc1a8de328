"""The way from a question to its short answer. Changing the order of the steps needs a new name in durable.py."""

from citewell import v1 as pb

from ..researching.sections import write_sections
from ..runtime import events
from ..runtime.context import RunContext
from ..runtime.store.entries import Entry
from ..writing import Composer
from .hops import Hops
from .hunt import Hunt, without_model


async def answer(run: pb.ResearchRun, context: RunContext) -> pb.Report:
    options = pb.CallOptions(run_id=run.id, model_profile=run.request.model_profile)
    hunt = Hunt(options, run.request, run.request.question)
    assessment = await Hops(context, hunt).answer()
    record = hunt.record(assessment)
    context.emit(Entry([events.round_ended(record), events.progress(pb.STAGE_REPORTING, 0, 1)], rounds=[record]))

    request = hunt.arrange_request(assessment, await context.warnings())
    arranged: pb.ArrangeReportResponse = await context.ask(
        "arrange", pb.STAGE_REPORTING, context.services.reporting.ArrangeReport, request
    )
    composer = Composer(arranged.layout, hunt.sources(), assessment.findings)
    # The chain is quoted as it stands, so no model writes it.
    await write_sections(context, without_model(options), arranged.layout, composer)
    report = composer.report(assessment.confidence, assessment.answered and bool(hunt.answer.text))
    report.answer = hunt.answer.text if report.answered else ""
    return report
