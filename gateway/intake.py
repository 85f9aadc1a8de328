"""Turns a checked request into a stored run, once however often it is sent."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable

from citewell import v1 as pb
from citewell.errors import AlreadyExists

from . import events, requests
from .entries import Entry
from .executor import Executor
from .services import Services, ask_now
from .store import Store
from .streams import Streams

# A run that has no id yet, and its first events.
Proposal = tuple[pb.ResearchRun, Entry]


class Intake:
    def __init__(self, store: Store, services: Services, executor: Executor, streams: Streams) -> None:
        self._store, self._services, self._executor, self._streams = store, services, executor, streams

    async def accept_question(self, request: pb.RunRequest) -> str:
        async def propose() -> Proposal:
            wanted = pb.CheckScopeRequest(scope=request.scope)
            checked: pb.CheckScopeResponse = await ask_now(self._services.search.CheckScope, wanted, "search")
            run = pb.ResearchRun(request=request)
            run.request.scope.CopyFrom(checked.scope)
            return run, Entry([events.started(request.question), *events.warned(checked.warnings)])

        return await self.accept(request.request_id, requests.request_hash(request), propose)

    async def accept(self, request_id: str, request_hash: str, propose: Callable[[], Awaitable[Proposal]]) -> str:
        """The id of the run that answers a request: a new one, or the one that its request id made."""
        while True:
            if request_id and (earlier := await self._store.find_request(request_id)):
                run_id, earlier_hash = earlier
                if earlier_hash != request_hash:
                    raise AlreadyExists(
                        f"The request id '{request_id}' was used for a different request, run {run_id}.",
                        reason="REQUEST_ID_REUSED",
                    )
                return run_id
            run, first = await propose()
            run.request.request_id = request_id
            self._streams.refuse_if_draining()
            # Shielded, so that a caller who leaves cannot part a run from its workflow.
            if await asyncio.shield(self._start(run, request_hash, first)):
                return run.id

    async def _start(self, run: pb.ResearchRun, request_hash: str, first: Entry) -> bool:
        """False if a twin request got there first. A crash between the two writes is mended by the next sweep."""
        workflows = self._executor.launch()
        run.id, run.state = str(uuid.uuid4()), pb.RUN_STATE_QUEUED
        run.create_time.GetCurrentTime()
        head = await self._store.create(run, request_hash, self._executor.id, first)
        if head is not None:
            await workflows.start(head.tenant, run)
        return head is not None
