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
from .with_model import plan_with_model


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
        plan = plan_locally(question, language, limits.queries_per_round, limits.target_words)
        model = self._models.session(Role.INTENT, request.options)
        if model is None:
            return pb.PlanResearchResponse(plan=plan, usage=meter.usage())
        warnings = []
        try:
            plan = await plan_with_model(model, plan, limits.queries_per_round, limits.target_words)
        except ModelUnavailable as failure:
            warnings.append(failure.warning("planning"))
        return pb.PlanResearchResponse(plan=plan, usage=meter.usage(model.usage), warnings=warnings)


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("IntentService", IntentServicer(models))]
