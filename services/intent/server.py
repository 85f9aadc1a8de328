"""IntentService."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from citewell import v1 as pb
from citewell.limits import checked_language, checked_question, resolve_limits
from citewell.llm import Models, ModelUnavailable, Role, open_models
from citewell.serving import Binding, Context
from citewell.settings import Settings
from citewell.text.language import detect_language
from citewell.usage import Meter

from .local import plan_locally
from .outlined import check_outline, plan_for_outline
from .with_model import plan_outline_with_model, plan_with_model


class IntentServicer:
    def __init__(self, models: Models) -> None:
        self._models = models

    async def PlanResearch(self, request: pb.PlanResearchRequest, context: Context) -> pb.PlanResearchResponse:
        meter = Meter()
        question = checked_question(request.question)
        language = checked_language(request.language) or detect_language(question)
        limits = resolve_limits(
            overrides=pb.Limits(
                queries_per_round=request.max_queries or None, target_words=request.target_words or None
            )
        )
        check_outline(request.outline)
        plan = plan_locally(question, language, limits.queries_per_round, limits.target_words)
        if request.outline:
            plan = plan_for_outline(request.previous if request.previous.outline else plan, request.outline)
        model = self._models.session(Role.INTENT, request.options)
        if model is None:
            return pb.PlanResearchResponse(plan=plan, usage=meter.usage())
        warnings = []
        try:
            if request.outline:
                plan = await plan_outline_with_model(model, plan, request)
            else:
                plan = await plan_with_model(model, plan, request, limits)
        except ModelUnavailable as failure:
            warnings.append(failure.warning("planning"))
        return pb.PlanResearchResponse(plan=plan, usage=meter.usage(model.usage), warnings=warnings)

    async def ClarifyQuestion(self, request: pb.ClarifyQuestionRequest, context: Context) -> pb.ClarifyQuestionResponse:
        raise NotImplementedError

    async def RestateQuestion(self, request: pb.RestateQuestionRequest, context: Context) -> pb.RestateQuestionResponse:
        raise NotImplementedError


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("IntentService", IntentServicer(models))]
