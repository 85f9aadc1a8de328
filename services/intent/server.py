"""IntentService."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

from citewell import v1 as pb
from citewell._server import limits
from citewell._server.limits import check_size, checked_language, checked_question, resolve_limits
from citewell._server.llm import Models, Role, open_models, with_fallback
from citewell._server.llm.fallback import Outcome
from citewell._server.rpc.serving import Binding, Context
from citewell._server.settings import Settings
from citewell._text.language import detect_language
from citewell.errors import InvalidArgument

from .local import LocalPlanner
from .model import ModelPlanner
from .planner import Planner
from .plans import check_outline
from .question import without_courtesy

T = TypeVar("T")


class IntentServicer:
    def __init__(self, models: Models) -> None:
        self._models = models

    async def PlanResearch(self, request: pb.PlanResearchRequest, context: Context) -> pb.PlanResearchResponse:
        _complete(request)
        done = await self._judge("planning", request.options, lambda planner: planner.plan(request))
        return done.stamp(done.value)

    async def ReviewPlan(self, request: pb.ReviewPlanRequest, context: Context) -> pb.ReviewPlanResponse:
        checked_question(request.plan.question)
        resolve_limits(request.depth)
        request.depth = request.depth or pb.DEPTH_STANDARD
        is_hard = request.depth != pb.DEPTH_QUICK and bool(request.plan.asks and request.findings)
        done = await self._judge("review", request.options, lambda planner: planner.review(request), is_hard)
        return done.stamp(pb.ReviewPlanResponse(plan=done.value))

    async def PlanFields(self, request: pb.PlanFieldsRequest, context: Context) -> pb.PlanFieldsResponse:
        from .fields_planner import plan_fields

        local = pb.CallOptions(model_profile="local")
        asked = pb.PlanResearchRequest(options=local, question=request.question, language=request.language)
        plan = (await self.PlanResearch(asked, context)).plan
        return await plan_fields(self._models.session(Role.INTENT, request.options), plan, request)

    async def ClarifyQuestion(self, request: pb.ClarifyQuestionRequest, context: Context) -> pb.ClarifyQuestionResponse:
        question = without_courtesy(checked_question(request.question))
        language = checked_language(request.language) or detect_language(question)
        done = await self._judge("clarifying", request.options, lambda planner: planner.clarify(question, language))
        return done.stamp(pb.ClarifyQuestionResponse(questions=done.value))

    async def RestateQuestion(self, request: pb.RestateQuestionRequest, context: Context) -> pb.RestateQuestionResponse:
        question = without_courtesy(checked_question(request.question))
        turns = [turn for turn in request.turns[-limits.MOST_TURNS :] if turn.question.strip()]
        for turn in turns:
            check_size(len(turn.question), limits.LONGEST_QUESTION, "An earlier question has {} characters", "turns")
        done = await self._judge("restating", request.options, lambda each: each.restate(question, turns), bool(turns))
        return done.stamp(pb.RestateQuestionResponse(question=done.value))

    async def FindProfile(self, request: pb.FindProfileRequest, context: Context) -> pb.FindProfileResponse:
        name = self._models.find_profile(request.name, request.base_url, request.model)
        return pb.FindProfileResponse(name=name, has_model=self._models.has_model(name))

    async def ListProfiles(self, request: pb.ListProfilesRequest, context: Context) -> pb.ListProfilesResponse:
        names, has_model = self._models.profile_names(), self._models.has_model
        return pb.ListProfilesResponse(profiles=[pb.ModelProfile(name=n, has_model=has_model(n)) for n in names])

    async def _judge(
        self, step: str, options: pb.CallOptions, work: Callable[[Planner], Awaitable[T]], needs_model: bool = True
    ) -> Outcome[T]:
        session = self._models.session(Role.INTENT, options)
        local: Planner = LocalPlanner()
        return await with_fallback(step, session if needs_model else None, ModelPlanner, local, work)


def _complete(request: pb.PlanResearchRequest) -> None:
    """Checks the request, and sets what it leaves unsaid."""
    request.question = without_courtesy(checked_question(request.question))
    request.language = checked_language(request.language) or detect_language(request.question)
    given = pb.Limits(queries_per_round=request.max_queries or None, target_words=request.target_words or None)
    request.depth, bounds = request.depth or pb.DEPTH_STANDARD, resolve_limits(request.depth, given)
    request.max_queries, request.target_words = bounds.queries_per_round, bounds.target_words
    check_outline(request.outline)
    check_outline(request.previous.outline)
    check_size(
        len(request.instructions), limits.LONGEST_QUESTION, "The instructions have {} characters", "instructions"
    )
    check_size(len(request.passages), limits.MOST_PASSAGES, "There are {} passages", "passages")
    check_size(len(request.remarks), limits.LONGEST_REPLY, "The remarks have {} characters", "remarks")
    turns = request.clarifications
    check_size(len(turns), limits.MOST_CLARIFYING_QUESTIONS, "There are {} clarifications", "clarifications")
    for turn in turns:
        check_size(len(turn.answer), limits.LONGEST_REPLY, "An answer has {} characters", "clarifications")
    if request.remarks and (request.outline or not request.previous.sub_questions):
        raise InvalidArgument("Remarks need a previous plan, and no outline.", field="remarks")


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("IntentService", IntentServicer(models))]
