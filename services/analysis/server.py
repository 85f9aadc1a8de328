"""AnalysisService."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell._server.llm import Models, ModelUnavailable, Role, open_models
from citewell._server.local_models import LocalModelSettings
from citewell._server.rpc.serving import Binding, Context
from citewell._server.settings import Settings
from citewell._server.usage import Meter
from citewell.errors import FailedPrecondition

from .brief import Brief
from .by_model.picking import analyze_with_model
from .by_words.picking import analyze_locally

if TYPE_CHECKING:
    from .answering import Case


class AnalysisServicer:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._local_models = LocalModelSettings.load()

    async def Analyze(self, request: pb.AnalyzeRequest, context: Context) -> pb.AnalyzeResponse:
        meter = Meter()
        brief = await asyncio.to_thread(Brief, request)
        model = self._models.session(Role.ANALYSIS, request.options)
        try:
            if model and brief.readings:
                reply = await analyze_with_model(model, brief)
            else:
                reply = await asyncio.to_thread(analyze_locally, brief)
        except ModelUnavailable as failure:
            reply = await asyncio.to_thread(analyze_locally, brief)
            reply.warnings.append(failure.warning("analysis"))
        reply.usage.CopyFrom(meter.usage(model.usage) if model else meter.usage())
        return reply

    async def FindAnswer(self, request: pb.FindAnswerRequest, context: Context) -> pb.FindAnswerResponse:
        from .answering import Case, Namesakes, answer_with_model

        meter = Meter()
        case = await asyncio.to_thread(Case, request)
        namesakes = await asyncio.to_thread(Namesakes, case)
        if namesakes.rivals:
            return await asyncio.to_thread(namesakes.no_answer)
        model = self._models.session(Role.ANALYSIS, request.options)
        namesakes.pass_over_others(even_if_unsure=model is None)
        try:
            reply = await (answer_with_model(model, case) if model else self._answer_locally(case))
        except ModelUnavailable as failure:
            namesakes.pass_over_others(even_if_unsure=True)
            reply = await self._answer_locally(case)
            reply.warnings.append(failure.warning("answering"))
        reply.answer.entity = namesakes.entity_in(reply.answer)
        reply.usage.CopyFrom(meter.usage(model.usage) if model else meter.usage())
        return reply

    async def _answer_locally(self, case: "Case") -> pb.FindAnswerResponse:
        from .answering import SmallModels, answer_locally

        try:
            return await asyncio.to_thread(answer_locally, case, SmallModels(self._local_models))
        except FailedPrecondition as damaged:
            reply = await asyncio.to_thread(answer_locally, case, None)
            reply.warnings.add(reason=damaged.reason, message=damaged.message, subject="answering")
            return reply


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("AnalysisService", AnalysisServicer(models))]
