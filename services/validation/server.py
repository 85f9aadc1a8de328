"""ValidationService."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from citewell import v1 as pb
from citewell._server.llm import Models, Role, open_models
from citewell._server.local_models import LocalModelSettings
from citewell._server.rpc.serving import Binding, Context
from citewell._server.settings import Settings
from citewell._server.usage import Meter

from .checking import LocalJudge, check_claims, prepare_claims
from .grading import Grader


class ValidationServicer:
    def __init__(self, grader: Grader, models: Models, local: LocalModelSettings) -> None:
        self._grader, self._models, self._local = grader, models, local

    async def GradeSources(self, request: pb.GradeSourcesRequest, context: Context) -> pb.GradeSourcesResponse:
        meter = Meter()
        reply = await asyncio.to_thread(self._grader.grade, request, today=datetime.now(UTC).date())
        reply.usage.CopyFrom(meter.usage())
        return reply

    async def PrepareClaims(self, request: pb.PrepareClaimsRequest, context: Context) -> pb.PrepareClaimsResponse:
        return await asyncio.to_thread(prepare_claims, request)

    async def CheckClaims(self, request: pb.CheckClaimsRequest, context: Context) -> pb.CheckClaimsResponse:
        meter, model = Meter(), self._models.session(Role.CHECKING, request.options)
        reply = await check_claims(request, model, LocalJudge(self._local))
        reply.usage.CopyFrom(meter.usage(model.usage) if model else meter.usage())
        return reply


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("ValidationService", ValidationServicer(Grader(), models, LocalModelSettings.load()))]
