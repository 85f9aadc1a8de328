"""A run's events as a stream: the stored ones, then the new ones."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

from citewell import v1 as pb
from citewell._server.full_disk import full_disk
from citewell.errors import FailedPrecondition, NotFound, Unavailable

from ..runtime.executor import Executor
from ..runtime.store.changes import RunStatus, Subscription
from ..runtime.store.store import Store

_DISK_CHECK_S = 0.5


class Streams:
    def __init__(self, store: Store, executor: Executor) -> None:
        self._store, self._executor = store, executor
        self._draining = False
        self._reads: dict[tuple[RunStatus, int], asyncio.Task[list[pb.Event]]] = {}

    def drain(self) -> None:
        """Ends every open stream, so that its caller goes on at another gateway."""
        self._draining = True
        self._executor.drain()
        self._store.changes.wake_all()

    async def events(self, run_id: str, seen: int) -> AsyncGenerator[pb.Event, None]:
        async with self._store.following(run_id) as subscription:
            self._executor.look_after(subscription.status)
            while True:
                status = await self._next_status(subscription, seen)
                if status.ended and seen >= status.last_sequence:
                    return
                if not status.ended:
                    self.refuse_if_draining()
                if not (events := await self._next_events(run_id, status, seen)):
                    raise NotFound(f"Run {run_id} has been deleted.", reason="RUN_NOT_FOUND")
                for event in events:
                    yield event
                    seen = event.sequence
                    if event.kind == pb.EVENT_KIND_FINISHED:
                        return

    async def _next_status(self, subscription: Subscription, seen: int) -> RunStatus:
        """A server outwaits a full disk. A command has nobody to free it, and ends."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(None if self._executor.is_server else _DISK_CHECK_S):
                    return await subscription.until(
                        lambda status: status.last_sequence > seen or status.ended or self._draining
                    )
            if full_disk.has_lasted:
                raise FailedPrecondition(
                    "The disk of CITEWELL_HOME takes no more. The run is kept: free some space, and "
                    f"`citewell runs watch {subscription.status.run_id}` picks it up.",
                    reason="DISK_FULL",
                )

    async def _next_events(self, run_id: str, status: RunStatus, seen: int) -> list[pb.Event]:
        """Watchers that the same change has woken at the same place share one read."""
        key = status, seen

        def forget(read: asyncio.Task[list[pb.Event]]) -> None:
            del self._reads[key]
            # All who waited may have left, and asyncio logs an error that nobody took.
            if not read.cancelled():
                read.exception()

        if key not in self._reads:
            self._reads[key] = asyncio.create_task(self._store.events(run_id, seen))
            self._reads[key].add_done_callback(forget)
        return await asyncio.shield(self._reads[key])

    def refuse_if_draining(self) -> None:
        if self._draining:
            raise Unavailable("The gateway is stopping; call again. Runs are kept.", reason="GATEWAY_STOPPING")
