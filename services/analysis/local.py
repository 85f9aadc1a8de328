"""Reading with no language model."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from citewell import v1 as pb
from citewell._server.local_models import LocalModelSettings
from citewell._text.terms import terms
from citewell.errors import FailedPrecondition

from . import extractive
from .brief import Brief
from .findings import Picked, make_finding
from .small_models import SmallModels

T = TypeVar("T")
# A document matches if it has this share of what the best one has of the question.
_MATCHING = 0.7


class LocalReader:
    """Reads by words, and with the small local models if they have been pulled."""

    def __init__(self, settings: LocalModelSettings) -> None:
        self._settings = settings

    async def findings(self, brief: Brief) -> pb.AnalyzeResponse:
        return await self._run(extractive.read, brief)

    async def rows(self, brief: Brief) -> pb.AnalyzeResponse:
        return await asyncio.to_thread(_matching_documents, brief)

    async def values(self, brief: Brief) -> pb.AnalyzeResponse:
        # Most reports never need these modules, whose patterns are slow to compile.
        from .values import by_row
        from .values.local import read_values

        return await by_row(brief, lambda row: self._run(read_values, row))

    async def _run(self, read: Callable[[T, SmallModels | None], pb.AnalyzeResponse], task: T) -> pb.AnalyzeResponse:
        try:
            return await asyncio.to_thread(lambda: read(task, SmallModels(self._settings)))
        except FailedPrecondition as damaged:
            reply = await asyncio.to_thread(read, task, None)
            reply.warnings.add(reason=damaged.reason, message=damaged.message, subject="analysis")
            return reply


def _matching_documents(brief: Brief) -> pb.AnalyzeResponse:
    """Each by its sentence that has most of the question's rare words."""
    asked = set(terms(" ".join(brief.part.keywords) or brief.part.question))
    counts = Counter(term for reading in brief.readings for term in reading.terms & asked)
    best: dict[str, tuple[float, Picked]] = {}
    for reading in brief.readings:
        above = asked.intersection(terms(" ".join([reading.title, *reading.headings])))
        for unit in reading.units:
            merit = sum(math.log(2 + len(brief.readings) / (1 + counts[term])) for term in above | (unit.terms & asked))
            if merit > best.get(reading.source.id, (0,))[0]:
                best[reading.source.id] = merit, (reading, unit)
    top, known = max((merit for merit, _ in best.values()), default=0), (*brief.given, *brief.known)
    listed = {quote.source_id for row in known for quote in row.quotes}
    reply = pb.AnalyzeResponse(coverage=pb.Coverage(sub_question_id=brief.part.id, score=0.5 * bool(best)))
    for id_, (merit, picked) in best.items():
        if merit >= _MATCHING * top and id_ not in listed:
            reply.findings.append(make_finding(brief.part, [picked], brief.sources, relevance=merit / top))
            reply.findings[-1].subject = picked[0].source.title
    reply.warnings.add(reason="ROWS_ARE_DOCUMENTS", message=brief.say("column.documents"), subject="analysis")
    return reply
