"""A search as a durable step."""

import asyncio

from citewell import v1 as pb
from citewell.errors import CitewellError

from ..runtime.budget import out_of_time
from ..runtime.context import RunContext
from . import events


def search_step(
    context: RunContext,
    name: str,
    number: int,
    request: pb.SearchRequest,
    *,
    may_fail: bool,
    optional: bool,
    child_id: str = "",
) -> asyncio.Task[pb.SearchResponse]:
    """With `may_fail`, a search that failed everywhere is a warning: the run has, or may get, other sources.

    An `optional` one is left out once the run's time is up. The queries of a part that was split off are told
    as its own, under `child_id`, though they serve its parent.
    """

    async def search() -> pb.SearchResponse:
        if optional and (warning := out_of_time()):
            return pb.SearchResponse(warnings=[warning])
        try:
            return await context.call(pb.STAGE_SEARCH, context.services.search.Search, request)
        except CitewellError as error:
            if error.reason != "SEARCH_FAILED" or not may_fail:
                raise
            return pb.SearchResponse(warnings=[pb.Warning(reason=error.reason, message=error.message, subject=name)])

    return context.step(name, pb.STAGE_SEARCH, search, lambda found: events.searched(name, number, found, child_id))
