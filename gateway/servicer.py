"""ResearchService."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import TypeVar

from citewell import v1 as pb
from citewell.calls import outgoing
from citewell.errors import AlreadyExists, InvalidArgument, NotFound, Unavailable
from citewell.serving import Context

from . import events, requests
from .entries import Entry
from .executor import Executor
from .services import Services, patiently
from .store import Store
from .verification import verify

T = TypeVar("T")

_SEARCH_TIMEOUT_S = 60
# A caller is waiting, so the search service gets only the time that a restart takes.
_SEARCH_PATIENCE_S = 5
# A page must fit in the 4 MB that a gRPC client accepts by default.
_LARGEST_PAGE_BYTES = 3_000_000


class ResearchServicer:
    def __init__(self, store: Store, services: Services, executor: Executor) -> None:
        self._store, self._services, self._executor = store, services, executor
        self._draining = False

    def drain(self) -> None:
        """Ends every open stream, so that its caller goes on at another gateway."""
        self._draining = True
        self._store.changes.wake_all()

    async def Run(self, request: pb.RunRequest, context: Context) -> AsyncIterator[pb.RunResponse]:
        run_id = await self._accept(requests.checked_run_request(request))
        async with aclosing(self._events(run_id, 0)) as stream:
            async for event in stream:
                yield pb.RunResponse(event=event)

    async def Watch(self, request: pb.WatchRequest, context: Context) -> AsyncIterator[pb.WatchResponse]:
        if request.after_sequence < 0:
            raise InvalidArgument("after_sequence must not be negative.", field="after_sequence")
        async with aclosing(self._events(request.run_id, request.after_sequence)) as stream:
            async for event in stream:
                yield pb.WatchResponse(event=event)

    async def Cancel(self, request: pb.CancelRequest, context: Context) -> pb.CancelResponse:
        await self._executor.cancel(request.run_id)
        return pb.CancelResponse(run=await self._store.run(request.run_id))

    async def GetRun(self, request: pb.GetRunRequest, context: Context) -> pb.GetRunResponse:
        return pb.GetRunResponse(run=await self._store.run(request.run_id, with_report=True))

    async def ListRuns(self, request: pb.ListRunsRequest, context: Context) -> pb.ListRunsResponse:
        size, before = requests.checked_page(request)
        response, room = pb.ListRunsResponse(), _LARGEST_PAGE_BYTES
        for run in await self._store.runs(request.conversation_id, request.state, before, size + 1):
            room -= run.ByteSize()
            if len(response.runs) == size or (room < 0 and response.runs):
                response.next_page_token = requests.page_token(request, response.runs[-1])
                break
            response.runs.append(run)
        return response

    async def GetSource(self, request: pb.GetSourceRequest, context: Context) -> pb.GetSourceResponse:
        wanted = pb.GetSnapshotRequest(source_id=request.source_id, start=request.start, max_length=request.max_length)
        found: pb.GetSnapshotResponse = await _ask_search(self._services.search.GetSnapshot, wanted)
        return pb.GetSourceResponse(source=found.source, text=found.text, total_length=found.total_length)

    async def GetRound(self, request: pb.GetRoundRequest, context: Context) -> pb.GetRoundResponse:
        head = await self._store.head(request.run_id)
        record = await self._store.round(head.run_id, request.round)
        if record is None:
            raise NotFound(f"Run {head.run_id} has not finished a round {request.round}.", reason="ROUND_NOT_FOUND")
        return pb.GetRoundResponse(round=record)

    async def Verify(self, request: pb.VerifyRequest, context: Context) -> pb.VerifyResponse:
        return await verify(self._services, request)

    async def _accept(self, request: pb.RunRequest) -> str:
        """The id of the run that answers the request: a new one, or the one that its request id made."""
        request_hash = requests.request_hash(request)
        while True:
            if request.request_id and (earlier := await self._store.find_request(request.request_id)):
                run_id, earlier_hash = earlier
                if earlier_hash != request_hash:
                    raise AlreadyExists(
                        f"The request id '{request.request_id}' was used for a different request, run {run_id}.",
                        reason="REQUEST_ID_REUSED",
                    )
                return run_id
            checked = await _ask_search(self._services.search.CheckScope, pb.CheckScopeRequest(scope=request.scope))
            self._refuse_if_draining()
            # Shielded, so that a caller who leaves cannot part a run from its workflow.
            if new_id := await asyncio.shield(self._start(request, request_hash, checked)):
                return new_id

    async def _start(self, request: pb.RunRequest, request_hash: str, checked: pb.CheckScopeResponse) -> str | None:
        """None if a twin request got there first. A crash between the two writes is mended by the next sweep."""
        workflows = self._executor.launch()
        run = pb.ResearchRun(id=str(uuid.uuid4()), state=pb.RUN_STATE_QUEUED, request=request)
        run.request.scope.CopyFrom(checked.scope)
        run.create_time.GetCurrentTime()
        first = Entry([events.started(request.question), *events.warned(checked.warnings)])
        head = await self._store.create(run, request_hash, self._executor.id, first)
        if head is None:
            return None
        await workflows.start(head.tenant, run.id, request.mode)
        return run.id

    async def _events(self, run_id: str, seen: int) -> AsyncGenerator[pb.Event, None]:
        head = await self._store.head(run_id)
        with self._store.changes.subscribe(head) as news:
            self._executor.look_after(head)
            while True:
                head = await news.until(lambda latest: latest.last_sequence > seen or latest.ended or self._draining)  # noqa: B023
                if head.ended and seen >= head.last_sequence:
                    return
                if not head.ended:
                    self._refuse_if_draining()
                for event in await self._store.events(run_id, seen):
                    yield event
                    seen = event.sequence
                    if event.kind == pb.EVENT_KIND_FINISHED:
                        return

    def _refuse_if_draining(self) -> None:
        if self._draining:
            raise Unavailable("The gateway is stopping; call again. Runs are kept.", reason="GATEWAY_STOPPING")


async def _ask_search(method: Callable[..., Awaitable[T]], request: object) -> T:
    return await patiently(lambda: method(request, **outgoing(_SEARCH_TIMEOUT_S)), _SEARCH_PATIENCE_S, "search")
