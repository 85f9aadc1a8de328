"""A workflow's way to the outside: durable steps, and the stored record of its run.

A resumed workflow runs again from its start. Steps then return what they gave before, and entries that are
already stored change nothing.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar, cast

import grpc
from google.protobuf.message import Message

from citewell import v1 as pb
from citewell._server.outage import REASON, outage_in
from citewell._server.rpc.calls import outgoing
from citewell._server.telemetry import operations
from citewell._server.usage import sum_counts
from citewell.errors import CitewellError, Unavailable

from . import events
from .budget import Ledger
from .redaction.guard import guarded
from .scheduling.tenure import current_tenure
from .services import Services, ask_now, retrying
from .store.entries import Entry, merge
from .store.store import Store, StoredSentence
from .workflows import Workflow

T = TypeVar("T")

# Entries noted within this time share one transaction.
_GATHER_S = 0.02


Q = TypeVar("Q", bound=Message)
R = TypeVar("R", bound=Message)
Tell = Callable[[R], Sequence[events.Keyed]]


class RunContext:
    def __init__(self, run: pb.ResearchRun, services: Services, store: Store, claim: str) -> None:
        self.run, self.services, self.store, self.budget = run, services, store, Ledger(run, services.settings)
        profile = (run.refinement if run.HasField("refinement") else run.request).model_profile
        self.options = pb.CallOptions(run_id=run.id, model_profile=profile)
        self._shared: dict[type, Any] = {}
        # The same on a replay only once every step that could meet an outage has ended.
        self.model_unavailable = outage_in(run.warnings) is not None
        self._claim = claim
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

    async def call(self, stage: pb.Stage.ValueType, method: "grpc.aio.UnaryUnaryMultiCallable[Q, R]", request: Q) -> R:
        """Calls the service of a stage, and waits for it if it is away."""
        timeout_s = self.services.settings.step_timeout_s
        service = pb.Stage.Name(stage).removeprefix("STAGE_").lower()
        return await self.retrying(lambda: method(request, **outgoing(timeout_s)), service)

    async def retrying(self, attempt: Callable[[], Awaitable[T]], service: str = "gateway") -> T:
        async def if_still_ours() -> T:
            await current_tenure.get().may_call()
            return await attempt()

        return await retrying(if_still_ours, self.services.settings.patience_s, service, outwait_database=True)

    def step(
        self,
        name: str,
        stage: pb.Stage.ValueType,
        work: Callable[[], Awaitable[R]],
        tell: Tell[R] = lambda _: (),
    ) -> "asyncio.Task[R]":
        """Starts a durable step. When it ends, its usage, its warnings and what `tell` makes of it are stored."""

        async def observed() -> R:
            async with self.budget.sharing(name):
                with operations.step(name, stage):
                    return await work()

        from . import durable

        self.budget.expect(name, stage)
        result: Coroutine[Any, Any, R] = durable.step(name, observed)

        async def finish() -> R:
            async with current_tenure.get().step():
                reply = await result
            usage = pb.StepUsage(step=name, stage=stage, usage=getattr(reply, "usage", None))
            warnings = getattr(reply, "warnings", ())
            self.budget.record(usage, warnings)
            outage = outage_in(warnings)
            self.model_unavailable |= outage is not None
            if outage and self.run.request.require_model:
                self.emit(Entry(events.warned([outage]), steps=[usage]))
                raise Unavailable("The run requires its language model, which is unavailable.", reason=REASON)
            self.emit(Entry([*events.warned(warnings), *tell(reply)], steps=[usage]))
            return reply

        task = asyncio.create_task(finish())
        # A task that is cancelled before it begins never awaits the step.
        task.add_done_callback(lambda _: result.close())
        task.add_done_callback(lambda _: self.budget.close(name))
        return task

    def ask(
        self,
        name: str,
        stage: pb.Stage.ValueType,
        method: "grpc.aio.UnaryUnaryMultiCallable[Q, R]",
        request: Q,
        tell: Tell[R] = lambda _: (),
    ) -> "asyncio.Task[R]":
        """A step that is one call."""
        return self.step(name, stage, lambda: self.call(stage, method, request), tell)

    def child(self, workflow: Workflow[Q, R], name: str, argument: Q) -> "asyncio.Task[R]":
        """Starts a child workflow. One that has finished before a replay gives its stored result."""
        return self.in_background(workflow(self, argument))

    def shared(self, kind: type[T]) -> T:
        """The run's one instance of a class. It is kept in memory only, so a replay begins with a new one."""
        if kind not in self._shared:
            self._shared[kind] = kind()
        return cast(T, self._shared[kind])

    def emit(self, entry: Entry) -> None:
        self._pending.append(entry)
        self._noted.set()

    async def commit(self, entry: Entry, earlier: Iterable[str] = ()) -> None:
        """Stores an entry now, after all that was noted. If the store refuses it, it is not offered again."""
        await self._flush()
        entry = await guarded(self.services, self.run, entry, earlier)
        await self.retrying(lambda: self.store.add(self.run.id, entry, claim=self._claim))

    async def warnings(self) -> Sequence[pb.Warning]:
        await self._flush()
        return (await self.retrying(lambda: self.store.run(self.run.id))).warnings

    async def sentences(self) -> dict[str, list[StoredSentence]]:
        return await self.retrying(lambda: self.store.sentences(self.run.id))

    async def add_sentences(self, section_id: str, first_position: int, batch: Sequence[StoredSentence]) -> None:
        await self.retrying(
            lambda: self.store.add_sentences(self.run.id, section_id, first_position, batch, claim=self._claim)
        )

    async def _flush(self) -> None:
        async with self._flushing:
            if count := len(self._pending):
                entry = await guarded(self.services, self.run, merge(self._pending))
                await self.retrying(lambda: self.store.add(self.run.id, entry, claim=self._claim))
                del self._pending[:count]

    async def _flush_forever(self) -> None:
        while True:
            await self._noted.wait()
            await asyncio.sleep(_GATHER_S)
            self._noted.clear()
            # The entries stay pending, so the workflow's own next flush meets the same error.
            with suppress(CitewellError):
                await self._flush()


class CallContext(RunContext):
    """For a call that has no run: steps just run, events go nowhere, and usage and warnings are summed."""

    def __init__(self, services: Services, model_profile: str) -> None:
        self.run, self.services, self.model_unavailable = pb.ResearchRun(), services, False
        self.budget, self.options = Ledger(self.run, services.settings), pb.CallOptions(model_profile=model_profile)
        self._shared, self._background, self.usage = {}, [], pb.Usage()

    async def call(self, stage: pb.Stage.ValueType, method: "grpc.aio.UnaryUnaryMultiCallable[Q, R]", request: Q) -> R:
        service = pb.Stage.Name(stage).removeprefix("STAGE_").lower()
        return await ask_now(method, request, service, self.services.settings.step_timeout_s)

    def step(
        self, name: str, stage: pb.Stage.ValueType, work: Callable[[], Awaitable[R]], tell: Tell[R] = lambda _: ()
    ) -> "asyncio.Task[R]":
        async def finish() -> R:
            try:
                async with self.budget.sharing(name):
                    reply = await work()
                usage = pb.StepUsage(step=name, stage=stage, usage=getattr(reply, "usage", None))
                self.budget.record(usage, warnings := getattr(reply, "warnings", ()))
            finally:
                self.budget.close(name)
            self.usage = sum_counts([self.usage, usage.usage])
            self.emit(Entry(events.warned(warnings)))
            return reply

        self.budget.expect(name, stage)
        return asyncio.create_task(finish())

    def emit(self, entry: Entry) -> None:
        for _, event in entry.events:
            if event.HasField("warning") and event.warning not in self.run.warnings:
                self.run.warnings.append(event.warning)

    async def warnings(self) -> Sequence[pb.Warning]:
        return self.run.warnings


async def gather(*tasks: "asyncio.Task[Any]") -> list[Any]:
    """The tasks' results. The first failure, or a cancel, ends them all.

    A TaskGroup would wrap errors in a group, and DBOS must recognise its own.
    """
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
