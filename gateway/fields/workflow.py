"""The way from a schema to its output. Changing the order of the steps needs a new name in durable.py."""

import asyncio

from citewell import v1 as pb
from citewell._reports.output_schema import read_schema
from citewell._text.language import detect_language

from ..answering.hunt import lookup_plan, without_model
from ..runtime import events
from ..runtime.context import RunContext, gather
from ..runtime.store.entries import Entry
from .asks import Ask
from .form import Form
from .report import FieldReport
from .steps import FieldHunt, field_step
from .wording import Wording

_FIELDS_AT_ONCE = 4


async def fill_schema(run: pb.ResearchRun, context: RunContext) -> pb.Report:
    options = pb.CallOptions(run_id=run.id, model_profile=run.request.model_profile)
    plan = await _plan(run.request, without_model(options), context)
    schema, wording = read_schema(run.request.output_schema), Wording(plan, detect_language(run.request.question))
    context.emit(Entry([events.planned(lookup_plan(plan, plan.question, Form(schema, wording, {}).open_questions))]))
    research: dict[Ask, pb.FieldResearch] = {}
    slots = asyncio.Semaphore(_FIELDS_AT_ONCE)
    while (form := Form(schema, wording, research)).open_asks:
        steps = [
            field_step(context, FieldHunt(options, run.request, ask), number, slots)
            for number, ask in enumerate(form.open_asks, len(research) + 1)
        ]
        for ask, found in zip(form.open_asks, await gather(*steps), strict=True):
            research[ask] = found
            context.emit(Entry([events.round_ended(found.round)], rounds=[found.round]))
    written = FieldReport(
        plan, form, list(research.values()), context.budget.cut_short_by, model_down=context.model_unavailable
    )
    pieces = [events.answer(number, piece.text, piece.part) for number, piece in enumerate(written.pieces)]
    context.emit(Entry([events.progress(pb.STAGE_REPORTING, 0, 1), *pieces]))
    return written.report


async def _plan(request: pb.RunRequest, options: pb.CallOptions, context: RunContext) -> pb.Plan:
    """The schema says what to ask, so only the question's subject, kind and language are wanted."""
    context.emit(Entry([events.progress(pb.STAGE_INTENT, 0, 1)]))
    planning = pb.PlanResearchRequest(options=options, question=request.question, language=request.language)
    planned: pb.PlanResearchResponse = await context.ask(
        "plan", pb.STAGE_INTENT, context.services.intent.PlanResearch, planning
    )
    return planned.plan
