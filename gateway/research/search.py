"""A search as a durable step."""

import asyncio
from collections.abc import Awaitable, Callable

from citewell import v1 as pb
from citewell.errors import CitewellError

from ..runtime import events
from ..runtime.budget import out_of_time
from ..runtime.context import RunContext


async def send_search(context: RunContext, request: pb.SearchRequest) -> pb.SearchResponse:
    return await context.call(pb.STAGE_SEARCH, context.services.search.Search, request)


def search_step(
    context: RunContext,
    name: str,
    number: int,
    request: pb.SearchRequest,
    *,
    may_fail: bool,
    send: Callable[[pb.SearchRequest], Awaitable[pb.SearchResponse]] | None = None,
) -> asyncio.Task[pb.SearchResponse]:
    """With `may_fail`, a search that failed everywhere is a warning: the run has, or may get, other sources.

    Such a search is also left out once the run's time is up.
    """

    async def search() -> pb.SearchResponse:
        if may_fail and (warning := out_of_time()):
            return pb.SearchResponse(warnings=[warning])
        try:
            return await (send(request) if send else send_search(context, request))
        except CitewellError as error:
            if error.reason != "SEARCH_FAILED" or not may_fail:
                raise
            return pb.SearchResponse(warnings=[pb.Warning(reason=error.reason, message=error.message, subject=name)])

    return context.step(name, pb.STAGE_SEARCH, search, lambda found: events.searched(name, number, found))
