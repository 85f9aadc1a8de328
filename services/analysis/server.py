"""AnalysisService."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from citewell import v1 as pb
from citewell.llm import Models, ModelUnavailable, Role, open_models
from citewell.serving import Binding, Context
from citewell.settings import Settings
from citewell.usage import Meter

from .brief import Brief
from .local import analyze_locally
from .with_model import analyze_with_model


class AnalysisServicer:
    def __init__(self, models: Models) -> None:
        self._models = models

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


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("AnalysisService", AnalysisServicer(models))]
