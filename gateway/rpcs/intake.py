"""Turns a checked request into a queued run, once however often it is sent."""

import asyncio
import random
import uuid
from collections.abc import Awaitable, Callable

from citewell import v1 as pb
from citewell.errors import AlreadyExists, ResourceExhausted
from citewell.rpc.calls import current_run, current_tenant
from citewell.telemetry.operations import run_accepted

from .. import events
from ..scheduling.executor import Executor
from ..services import Services, ask_now
from ..steering.conversation import inherited_scope
from ..storage.changes import NOBODY
from ..storage.entries import Entry
from ..storage.store import Store
from . import requests
from .streams import Streams

# A run that has no id yet, and its first events.
Proposal = tuple[pb.ResearchRun, Entry]

_RETRY_AFTER_S = (3, 8)


class Intake:
    def __init__(self, store: Store, services: Services, executor: Executor, streams: Streams) -> None:
        self._store, self._services, self._executor, self._streams = store, services, executor, streams
        self._admitting = asyncio.Lock()

    async def accept_question(self, request: pb.RunRequest) -> str:
        async def propose() -> Proposal:
            wanted = pb.CheckScopeRequest(scope=await inherited_scope(self._store, request))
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
            # One at a time, so that a burst cannot pass the bound. Other gateways may each add one run meanwhile.
            async with self._admitting:
                self._streams.refuse_if_draining()
                if (heir := await self._executor.heir()) == NOBODY:
                    await self._refuse_if_full()
                run.id, run.state = str(uuid.uuid4()), pb.RUN_STATE_QUEUED
                run.create_time.GetCurrentTime()
                run_accepted(run)
                # None if a twin request got there first.
                if head := await self._store.create(run, request_hash, heir, first):
                    self._executor.look_after(head)
                    current_run.set(run.id)
                    return run.id

    async def _refuse_if_full(self) -> None:
        limits, lengths = self._services.settings, await self._executor.claims.queue_lengths()
        if (own := lengths[current_tenant()]) >= limits.max_queued_runs_per_tenant:
            problem, reason = f"You have {own:,} runs waiting to begin, which is the limit.", "TENANT_QUEUE_FULL"
        elif lengths.total() >= limits.max_queued_runs:
            problem, reason = "The queue of runs is full.", "QUEUE_FULL"
        else:
            return
        # Callers who were refused together should not return together.
        delay_s = random.randint(*_RETRY_AFTER_S)
        raise ResourceExhausted(f"{problem} Try again in {delay_s} seconds.", reason=reason, retry_after=delay_s)
