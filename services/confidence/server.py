"""ConfidenceService."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from citewell import v1 as pb
from citewell._server.rpc.serving import Binding, Context
from citewell._server.settings import Settings
from citewell._server.usage import Meter
from citewell.errors import InvalidArgument

from .answers import judge_answer
from .decision import decide
from .fits import shipped_fits
from .score import is_answered, rate_findings, score
from .values import assess_values


class ConfidenceServicer:
    def __init__(self) -> None:
        self._fits = shipped_fits()

    async def Assess(self, request: pb.AssessRequest, context: Context) -> pb.AssessResponse:
        meter = Meter()
        if not request.plan.sub_questions:
            raise InvalidArgument("The plan has no sub-question.", field="plan.sub_questions")
        if request.values:
            return assess_values(request)
        now = datetime.now(UTC)
        confidence, answered = score(request, now), is_answered(request)
        if request.HasField("answer"):
            confidence, answered = judge_answer(request, confidence, answered, self._fits)
        return pb.AssessResponse(
            confidence=confidence,
            decision=decide(request, confidence),
            answered=answered,
            findings=rate_findings(request, now),
            usage=meter.usage(),
        )


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    yield [Binding("ConfidenceService", ConfidenceServicer())]
