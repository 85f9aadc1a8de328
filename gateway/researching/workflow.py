"""The way from a question to its report. Changing the order of the steps needs a new workflow name in durable.py."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell._reports.layers import layers
from citewell._server.budgets import ending_model_calls
from citewell._server.rpc.interceptor import public_error

from ..answering import without_model
from ..answering.workflow import answer
from ..research import events as steering_events
from ..research.conversation import restate
from ..research.dialogue import Dialogue, plan_step
from ..runtime import events
from ..runtime.context import RunContext
from ..runtime.store.entries import Entry
from ..writing import Composer
from .research import Research
from .rounds import Rounds
from .sections import Sections


async def run(context: RunContext) -> None:
    """Takes a run to its FINISHED event, or to its next WAITING event."""
    run, store = context.run, context.store
    if run.HasField("refinement"):
        from ..refining.workflow import refine

        return await refine(run, context, store)
    try:
        if run.request.follow_up:
            run.request.question = await restate(run, store, context)
        outcome: pb.Report | pb.Pause
        if run.request.HasField("output_schema"):
            from ..research.schema import fill_schema

            outcome = await fill_schema(run, context)
        elif run.request.mode == pb.MODE_ANSWER:
            outcome = await answer(run, context)
        else:
            outcome = await _report(run, context)
    except Exception as error:
        context.emit(Entry([events.failed(public_error(error, f"run {run.id}"))]))
    else:
        if isinstance(outcome, pb.Pause):
            context.emit(Entry([steering_events.waiting(outcome)]))
        else:
            outcome.cut_short_by = context.budget.cut_short_by or ""
            outcome.model_unavailable = context.model_unavailable
            context.emit(Entry([events.succeeded(outcome)], reports=[outcome]))


async def _report(run: pb.ResearchRun, context: RunContext) -> pb.Report | pb.Pause:
    state = Research(run.id, run.request)
    rounds = Rounds(state, context)
    if pause := await _plan(Dialogue(run, context), state, rounds, context):
        return pause
    async with Sections(context, state.options) as sections:
        if run.request.execution_method == pb.EXECUTION_METHOD_DEPENDENCY_DRIVING:
            await _research_in_layers(state, rounds, sections, context)
        else:
            await rounds.research()
        context.emit(Entry([events.progress(pb.STAGE_REPORTING, 0, state.most_rounds)]))
        layout = await _arrange("arrange", state.arrange_request(await context.warnings()), sections, context)
        composer = Composer(layout, state.sources(), state.assessment.findings)
        await sections.finish(layout, composer)
    return composer.report(state.assessment.confidence, state.assessment.answered)


async def _plan(dialogue: Dialogue, state: Research, rounds: Rounds, context: RunContext) -> pb.Pause | None:
    """Gives the state its plan, unless the caller must be heard first."""
    context.emit(Entry([steering_events.planning(dialogue.replies, state.most_rounds)]))
    if pause := await dialogue.clarify(state.plan_request()):
        return pause
    if not dialogue.replies and not dialogue.will_review:
        await rounds.plan()
        return None
    request = dialogue.with_replies(state.plan_request())
    planned: pb.PlanResearchResponse = dialogue.accepted or await context.ask(
        plan_step(dialogue.replies), pb.STAGE_INTENT, context.services.intent.PlanResearch, request
    )
    if dialogue.will_review:
        return dialogue.review(planned.plan)
    await rounds.adopt(planned)
    return None


async def _research_in_layers(state: Research, rounds: Rounds, sections: Sections, context: RunContext) -> None:
    """Each layer but the last is handed to its writers before the next is researched."""
    ordered = layers(state.plan.outline)
    for number, layer in enumerate(ordered, 1):
        state.begin_layer(layer, number, len(ordered))
        await rounds.research()
        if number < len(ordered):
            layout = await _arrange(f"layer-{number}/arrange", state.layer_request(), sections, context)
            if briefs := _ready(layout, layer):
                context.emit(Entry([steering_events.writing(number, len(ordered), briefs)]))
                await sections.begin(layout, briefs)


def _ready(layout: pb.ReportLayout, layer: Sequence[pb.OutlineSection]) -> list[pb.SectionBrief]:
    """The layer's sections that have findings, all their own. One that sums up the others waits for the end."""
    own = {section.id: set(section.sub_question_ids) for section in layer}
    filled = (brief for brief in layout.sections if brief.id in own and brief.findings)
    return [brief for brief in filled if all(finding.sub_question_id in own[brief.id] for finding in brief.findings)]


async def _arrange(
    name: str, request: pb.ArrangeReportRequest, sections: Sections, context: RunContext
) -> pb.ReportLayout:
    request.settled.extend(sections.begun)
    arranged: pb.ArrangeReportResponse = await context.ask(
        name, pb.STAGE_REPORTING, context.services.reporting.ArrangeReport, request
    )
    if ending_model_calls(arranged.warnings):
        sections.options = without_model(sections.options)
    return arranged.layout
