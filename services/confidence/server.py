"""ConfidenceService."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from citewell import v1 as pb
from citewell.errors import InvalidArgument
from citewell.limits import resolve_limits
from citewell.serving import Binding, Context
from citewell.settings import Settings
from citewell.usage import Meter

from .decision import decide
from .score import is_answered, score


class ConfidenceServicer:
    async def Assess(self, request: pb.AssessRequest, context: Context) -> pb.AssessResponse:
        meter = Meter()
        if not request.plan.sub_questions:
            raise InvalidArgument("The plan has no sub-question.", field="plan.sub_questions")
        confidence = score(request, datetime.now(UTC))
        decision = decide(request, confidence, resolve_limits(request.depth, request.limits))
        return pb.AssessResponse(
            confidence=confidence, decision=decision, answered=is_answered(request), usage=meter.usage()
        )


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    yield [Binding("ConfidenceService", ConfidenceServicer())]
