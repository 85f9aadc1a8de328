"""Searches for a plan's queries while the model is still writing the rest of the plan.

That search is no step of its own. The first round's step takes its result if it would have asked the same, so a
replay, which gets the plan whole, takes the same steps.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from citewell import v1 as pb
from citewell._server.usage import sum_counts
from citewell.errors import CitewellError

from ..research.search import send_search
from ..runtime.budget import within_budget
from ..runtime.context import RunContext


class HeadStart:
    def __init__(self, context: RunContext, first_search: Callable[[pb.Plan], pb.SearchRequest]) -> None:
        self._context, self._first_search = context, first_search
        self._ahead: tuple[pb.SearchRequest, asyncio.Task[pb.SearchResponse]] | None = None

    async def plan(self, request: pb.PlanResearchRequest) -> pb.PlanResearchResponse:
        follow = partial(within_budget, self._follow_plan)
        planned: pb.PlanResearchResponse = await self._context.call(pb.STAGE_INTENT, follow, request)
        return planned

    async def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        ahead, self._ahead = self._ahead, None
        if ahead is None:
            return await send_search(self._context, request)
        asked, searching = ahead
        if asked == _unlabelled(request):
            found = await searching
            for result, query in zip(found.results, request.queries, strict=False):
                result.query.CopyFrom(query)
            return found
        # The model had to start again. What the first try cost still counts.
        try:
            wasted = (await searching).usage
        except CitewellError:
            wasted = pb.Usage()
        found = await send_search(self._context, request)
        found.usage.MergeFrom(sum_counts([found.usage, wasted]))
        return found

    async def _follow_plan(self, request: pb.PlanResearchRequest, **arguments: Any) -> pb.PlanResearchResponse:
        call = self._context.services.intent.StreamPlan(pb.StreamPlanRequest(request=request), **arguments)
        planned = pb.PlanResearchResponse()
        try:
            async for reply in call:
                if reply.HasField("planned"):
                    planned = reply.planned
                elif self._ahead is None and not request.with_dependencies:
                    self._begin(self._first_search(reply.sketch))
        finally:
            call.cancel()
        return planned

    def _begin(self, search: pb.SearchRequest) -> None:
        # Where pages are short it waits for those that the question's search holds and may not use.
        if not search.scope.web or search.max_pages <= self._context.budget.pages_left:
            self._ahead = _unlabelled(search), self._context.in_background(send_search(self._context, search))


def _unlabelled(request: pb.SearchRequest) -> pb.SearchRequest:
    """Without what a sketch does not know yet, and search does not go by."""
    copy = pb.SearchRequest()
    copy.CopyFrom(request)
    for query in copy.queries:
        query.purpose = query.sub_question_id = ""
    return copy
