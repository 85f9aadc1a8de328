"""A workflow's way to the outside: durable steps, and the stored record of its run.

A resumed workflow runs again from its start. Steps then return what they gave before, and entries that are
already stored change nothing.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol, TypeVar

from citewell import v1 as pb
from citewell._server.outage import REASON, outage_in
from citewell._server.rpc.calls import outgoing
from citewell._server.telemetry import operations
from citewell.errors import CitewellError, Unavailable

from . import events
from . import workflows as durable
from .budget import Ledger
from .redaction.guard import guarded
from .scheduling.tenure import current_tenure
from .services import Services, patiently
from .store.entries import Entry, merge
from .store.store import Store, StoredSentence

T = TypeVar("T")

# Entries noted within this time share one transaction.
_GATHER_S = 0.02


class Reply(Protocol):
    """What every service's reply has."""

    @property
    def usage(self) -> pb.Usage: ...

    @property
    def warnings(self) -> Iterable[pb.Warning]: ...


R = TypeVar("R", bound=Reply)


class Journal:
    def __init__(self, run: pb.ResearchRun, services: Services, store: Store, claim: str) -> None:
        self.services, self.ledger = services, Ledger(run, services.settings)
        # The same on a replay only once every step that could meet an outage has ended.
        self.model_unavailable = outage_in(run.warnings) is not None
        self._run, self._store, self._claim = run, store, claim
        self._pending: list[Entry] = []
        self._background: list[asyncio.Task[Any]] = []
        self._noted, self._flushing = asyncio.Event(), asyncio.Lock()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        """Stores what is noted, in order, without holding the workflow up. A replay notes what a crash lost."""
        self.in_background(self._flush_forever())
        try:
            yield
            await self._flush()
        finally:
            for task in self._background:
                task.cancel()
            await asyncio.gather(*self._background, return_exceptions=True)

    def in_background(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Work that is not recorded, and ends with the workflow at the latest."""
        self._background.append(task := asyncio.create_task(work))
        return task

    async def call(self, stage: pb.Stage.ValueType, method: Callable[..., Awaitable[T]], request: object) -> T:
        """Calls the service of a stage, and waits for it if it is away."""
        timeout_s = self.services.settings.step_timeout_s
        service = pb.Stage.Name(stage).removeprefix("STAGE_").lower()
        return await self.patiently(lambda: method(request, **outgoing(timeout_s)), service)

    async def patiently(self, attempt: Callable[[], Awaitable[T]], service: str = "gateway") -> T:
        async def if_still_ours() -> T:
            await current_tenure.get().may_call()
            return await attempt()

        return await patiently(if_still_ours, self.services.settings.patience_s, service, outwait_database=True)

    def step(
        self,
        name: str,
        stage: pb.Stage.ValueType,
        work: Callable[[], Awaitable[R]],
        tell: Callable[[R], Sequence[events.Keyed]] = lambda _: (),
    ) -> "asyncio.Task[R]":
        """Starts a durable step. When it ends, its usage, its warnings and what `tell` makes of it are stored."""

        async def observed() -> R:
            async with self.ledger.sharing(name):
                with operations.step(name, stage):
                    return await work()

        self.ledger.expect(name, stage)
        result: Coroutine[Any, Any, R] = durable.step(name, observed)  # type: ignore[type-var]

        async def finish() -> R:
            async with current_tenure.get().step():
                reply = await result
            usage = pb.StepUsage(step=name, stage=stage, usage=reply.usage)
            self.ledger.record(usage, reply.warnings)
            outage = outage_in(reply.warnings)
            self.model_unavailable |= outage is not None
            if outage and self._run.request.require_model:
                self.note(Entry(events.warned([outage]), steps=[usage]))
                raise Unavailable("The run requires its language model, which is unavailable.", reason=REASON)
            self.note(Entry([*events.warned(reply.warnings), *tell(reply)], steps=[usage]))
            return reply

        task = asyncio.create_task(finish())
        # A task that is cancelled before it begins never awaits the step.
        task.add_done_callback(lambda _: result.close())
        task.add_done_callback(lambda _: self.ledger.close(name))
        return task

    def ask(
        self, name: str, stage: pb.Stage.ValueType, method: Callable[..., Awaitable[R]], request: object
    ) -> "asyncio.Task[R]":
        """A step that is one call."""
        return self.step(name, stage, lambda: self.call(stage, method, request))

    def note(self, entry: Entry) -> None:
        self._pending.append(entry)
        self._noted.set()

    async def commit(self, entry: Entry, earlier: Iterable[str] = ()) -> None:
        """Stores an entry now, after all that was noted. If the store refuses it, it is not offered again."""
        await self._flush()
        entry = await guarded(self.services, self._run, entry, earlier)
        await self.patiently(lambda: self._store.add(self._run.id, entry, claim=self._claim))

    async def warnings(self) -> Sequence[pb.Warning]:
        await self._flush()
        return (await self.patiently(lambda: self._store.run(self._run.id))).warnings

    async def sentences(self) -> dict[str, list[StoredSentence]]:
        return await self.patiently(lambda: self._store.sentences(self._run.id))

    async def add_sentences(self, section_id: str, first_position: int, batch: Sequence[StoredSentence]) -> None:
        await self.patiently(
            lambda: self._store.add_sentences(self._run.id, section_id, first_position, batch, claim=self._claim)
        )

    async def _flush(self) -> None:
        async with self._flushing:
            if count := len(self._pending):
                entry = await guarded(self.services, self._run, merge(self._pending))
                await self.patiently(lambda: self._store.add(self._run.id, entry, claim=self._claim))
                del self._pending[:count]

    async def _flush_forever(self) -> None:
        while True:
            await self._noted.wait()
            await asyncio.sleep(_GATHER_S)
            self._noted.clear()
            # The entries stay pending, so the workflow's own next flush meets the same error.
            with suppress(CitewellError):
                await self._flush()


async def side_by_side(*tasks: "asyncio.Task[Any]") -> list[Any]:
    """The tasks' results. The first failure, or a cancel, ends them all.

    A TaskGroup would wrap errors in a group, and DBOS must recognise its own.
    """
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
