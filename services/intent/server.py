"""IntentService."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from citewell import v1 as pb
from citewell._server.limits import (
    LONGEST_QUESTION,
    LONGEST_REPLY,
    MOST_CLARIFYING_QUESTIONS,
    MOST_TURNS,
    check_size,
    checked_language,
    checked_question,
    resolve_limits,
)
from citewell._server.llm import Models, ModelUnavailable, Role, open_models
from citewell._server.rpc.serving import Binding, Context
from citewell._server.settings import Settings
from citewell._server.usage import Meter
from citewell._text.language import detect_language
from citewell.errors import InvalidArgument

from .clarifying import ask_by_rule, ask_with_model, plan_with_answers
from .follow_up import restate_by_rule, restate_with_model
from .local import add_dependencies
from .outlined import check_outline, plan_for_outline
from .remarks import follow_remarks
from .with_model import plan_outline_with_model, plan_with_model


class IntentServicer:
    def __init__(self, models: Models) -> None:
        self._models = models

    async def PlanResearch(self, request: pb.PlanResearchRequest, context: Context) -> pb.PlanResearchResponse:
        return await self._plan(request)

    async def StreamPlan(self, request: pb.StreamPlanRequest, context: Context) -> AsyncIterator[pb.StreamPlanResponse]:
        sketches: asyncio.Queue[pb.Plan | None] = asyncio.Queue()
        planning = asyncio.create_task(self._plan(request.request, sketches.put_nowait))
        planning.add_done_callback(lambda _: sketches.put_nowait(None))
        try:
            if sketch := await sketches.get():
                yield pb.StreamPlanResponse(sketch=sketch)
            yield pb.StreamPlanResponse(planned=await planning)
        finally:
            planning.cancel()

    async def ClarifyQuestion(self, request: pb.ClarifyQuestionRequest, context: Context) -> pb.ClarifyQuestionResponse:
        meter = Meter()
        question = checked_question(request.question)
        language = checked_language(request.language) or detect_language(question)
        questions, warnings = ask_by_rule(question, language), []
        model = self._models.session(Role.INTENT, request.options)
        if model is None:
            return pb.ClarifyQuestionResponse(questions=questions, usage=meter.usage())
        try:
            questions = await ask_with_model(model, question, language)
        except ModelUnavailable as failure:
            warnings.append(failure.warning("clarifying"))
        return pb.ClarifyQuestionResponse(questions=questions, usage=meter.usage(model.usage), warnings=warnings)

    async def RestateQuestion(self, request: pb.RestateQuestionRequest, context: Context) -> pb.RestateQuestionResponse:
        meter = Meter()
        question = checked_question(request.question)
        turns = [turn for turn in request.turns[-MOST_TURNS:] if turn.question.strip()]
        for turn in turns:
            check_size(len(turn.question), LONGEST_QUESTION, "An earlier question has {} characters", "turns")
        restated, warnings = restate_by_rule(question, turns) if turns else question, []
        model = self._models.session(Role.INTENT, request.options)
        if model is None or not turns:
            return pb.RestateQuestionResponse(question=restated, usage=meter.usage())
        try:
            restated = await restate_with_model(model, question, turns) or restated
        except ModelUnavailable as failure:
            warnings.append(failure.warning("restating"))
        return pb.RestateQuestionResponse(question=restated, usage=meter.usage(model.usage), warnings=warnings)

    async def ReviewPlan(self, request: pb.ReviewPlanRequest, context: Context) -> pb.ReviewPlanResponse:
        return pb.ReviewPlanResponse(plan=request.plan, method=pb.METHOD_LOCAL)

    async def FindProfile(self, request: pb.FindProfileRequest, context: Context) -> pb.FindProfileResponse:
        name = self._models.find_profile(request.name, request.base_url, request.model)
        return pb.FindProfileResponse(name=name, has_model=self._models.has_model(name))

    async def _plan(
        self, request: pb.PlanResearchRequest, on_sketch: Callable[[pb.Plan], None] | None = None
    ) -> pb.PlanResearchResponse:
        meter = Meter()
        limits = resolve_limits(
            overrides=pb.Limits(
                queries_per_round=request.max_queries or None, target_words=request.target_words or None
            )
        )
        _check_revision(request)
        plan, warnings = _plan_by_rule(request, limits)
        model = self._models.session(Role.INTENT, request.options)
        if model is None:
            return pb.PlanResearchResponse(plan=plan, usage=meter.usage(), warnings=warnings)
        try:
            if request.outline:
                plan = await plan_outline_with_model(model, plan, request)
            elif planned := await plan_with_model(model, plan, request, limits, on_sketch):
                plan, warnings = planned, []
        except ModelUnavailable as failure:
            warnings.append(failure.warning("planning"))
        return pb.PlanResearchResponse(plan=plan, usage=meter.usage(model.usage), warnings=warnings)


def _check_revision(request: pb.PlanResearchRequest) -> None:
    check_outline(request.outline)
    check_outline(request.previous.outline)
    check_size(len(request.remarks), LONGEST_REPLY, "The remarks have {} characters", "remarks")
    check_size(len(request.clarifications), MOST_CLARIFYING_QUESTIONS, "There are {} clarifications", "clarifications")
    for turn in request.clarifications:
        check_size(len(turn.answer), LONGEST_REPLY, "An answer has {} characters", "clarifications")
    if request.remarks and (request.outline or not request.previous.outline):
        raise InvalidArgument("Remarks need a previous plan, and no outline.", field="remarks")


def _plan_by_rule(request: pb.PlanResearchRequest, limits: pb.Limits) -> tuple[pb.Plan, list[pb.Warning]]:
    question = checked_question(request.question)
    language = checked_language(request.language) or detect_language(question)
    if request.remarks:
        outline, warnings = follow_remarks(request.previous.outline, request.remarks)
        check_outline(outline)
        return plan_for_outline(request.previous, outline), warnings
    plan = plan_with_answers(question, language, request.clarifications, limits)
    if request.outline:
        return plan_for_outline(request.previous if request.previous.outline else plan, request.outline), []
    if request.with_dependencies and not plan.fixed_outline:
        add_dependencies(plan)
    return plan, []


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("IntentService", IntentServicer(models))]
