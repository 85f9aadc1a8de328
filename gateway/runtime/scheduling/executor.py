"""Claims runs for this process: from the queue, and from gateways that have stopped, died or frozen."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell._server.rpc.calls import acting_for
from citewell._server.settings import Settings
from citewell.errors import CitewellError, Unavailable

from .. import events
from ..services import Services
from ..store.changes import NOBODY, Head
from ..store.entries import Entry
from ..store.relay import Relay
from ..store.store import Store
from ..store.transactions import Superseded
from ..tasks import cancel_all, spawn
from .bursts import Bursts
from .claims import Claims
from .execution import Executions
from .heartbeat import Heartbeat
from .tidying import Tidier

if TYPE_CHECKING:
    from ..durable import Workflows

logger = logging.getLogger(__name__)


_SWEEP_S = 0.5
# A workflow that has not begun this long after its claim is claimed again.
_TIME_TO_BEGIN_S = 10
# Interrupted runs wait for no free slot, up to this many times the slots.
_OVERLOAD = 2
# A run that crashes its gateway, or that this version cannot resume, must not go round for ever.
_MOST_CLAIMS = 100
_CHORES_AT_STOP_S = 2


class Executor:
    def __init__(self, settings: Settings, store: Store, services: Services, root: object) -> None:
        self.id = store.database.name
        self.claims, self.bursts = Claims(store), Bursts()
        self._settings, self._store, self._slots = settings, store, services.settings.max_runs
        self._is_server = settings.resume_runs == "all"
        self._heartbeat, self._relay = Heartbeat(settings, store, services.settings.lease_s), Relay(store)
        self._tidier = Tidier(store, services, lambda run: self._launch().forget(run))
        self._executions = Executions(store, services, self._heartbeat.lease, self.claims, self._tidier, root)
        self._workflows: Workflows | None = None
        self._claimed_at: dict[str, float] = {}
        self._loops: list[asyncio.Task[None]] = []
        self._sweep_due = asyncio.Event()
        self._stop_by = 0.0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """When the block ends, unfinished runs are left for another gateway, or this one's next start."""
        sweeping = []
        try:
            if self._is_server:
                await self._join()
                self._store.changes.on_heard.append(self._notice)
            self._loops.append(spawn(self._relay.run()))
            sweeping.append(spawn(self._sweep_forever()))
            yield
        finally:
            self.drain()
            await cancel_all(sweeping)
            await self._stop()

    @property
    def is_server(self) -> bool:
        return self._is_server

    def drain(self) -> None:
        if not self._executions.is_draining:
            self._stop_by = time.monotonic() + self._settings.stop_grace_s
            self._executions.drain()

    async def heir(self) -> str:
        """Who gets a run that is accepted here. A command keeps its own, for they need its settings."""
        if self._is_server:
            return NOBODY
        await self._join()
        return self.id

    def look_after(self, head: Head) -> None:
        """Someone waits for this run: if no process works on it, begin now rather than at the next sweep."""
        if not head.at_rest and not self._is_server and head.run_id not in self._executions.tasks:
            self._sweep_due.set()

    async def cancel(self, run_id: str) -> None:
        """Writes the last event. Whichever process executes the run sees it, and stops."""
        with suppress(Superseded):
            head = await self._store.add(run_id, Entry([events.cancelled()]))
            # A server's sweep finds a dead gateway's runs, but a command's sees only those that it watches.
            others = set() if self._is_server else {head.executor or NOBODY} - {self.id, NOBODY}
            if head.executor == NOBODY or (others and await self._heartbeat.dead(others)):
                self._tidier.tidy_soon(head.tenant, run_id)

    async def resume(self, run_id: str, reply: Callable[[pb.ResearchRun], Entry]) -> Head:
        """Queues a waiting run again. `reply` gives its RESUMED event, or raises; the run is locked meanwhile."""
        head = await self._store.amend(run_id, reply, heir=await self.heir())
        self.look_after(head)
        return head

    def _launch(self) -> "Workflows":
        if self._workflows is None:
            from ..durable import Workflows

            self._workflows = Workflows(self._settings, self._store.database, self._execute)
            self._loops.append(spawn(self._heartbeat.beat_forever()))
        return self._workflows

    async def _join(self) -> "Workflows":
        """Readies this process to execute runs. It comes before this executor is named in the store."""
        workflows = self._launch()
        if not self._heartbeat.lease.is_valid:
            await self._heartbeat.beat()
        return workflows

    async def _execute(self, tenant: str, run_id: str, task: asyncio.Task[None]) -> None:
        self._claimed_at.pop(run_id, None)
        await self._executions.execute(tenant, run_id, task)
        self._sweep_due.set()

    def _notice(self, head: Head) -> None:
        has_room = len(self._busy()) < self._slots and not self.bursts.holds_the_queue()
        if head.executor == NOBODY and (head.state == pb.RUN_STATE_RUNNING or has_room):
            self._sweep_due.set()

    def _busy(self) -> set[str]:
        now = time.monotonic()
        self._claimed_at = {id_: at for id_, at in self._claimed_at.items() if now - at < _TIME_TO_BEGIN_S}
        return self._claimed_at.keys() | self._executions.tasks.keys()

    async def _sweep_forever(self) -> None:
        while not self._executions.is_draining:
            self._sweep_due.clear()
            try:
                await self._sweep()
            except Unavailable:
                await asyncio.sleep(_SWEEP_S)
            except Exception:
                logger.exception("Cannot look for runs to execute")
                await asyncio.sleep(_SWEEP_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(_SWEEP_S):
                    await self._sweep_due.wait()

    async def _sweep(self) -> None:
        watched = [] if self._is_server else await self._store.heads(self._store.changes.watched())
        executors = await self.claims.executors() if self._is_server else {head.executor or NOBODY for head in watched}
        await self._bury_the_dead(executors - {self.id, NOBODY})
        busy = self._busy()
        own = await self.claims.held_by(self.id) if self._workflows else []
        if not self._is_server:
            unowned = [head for head in watched if head.executor == NOBODY]
        else:
            unowned = await self.claims.interrupted() if NOBODY in executors else []
        idle = [head for head in own if head.run_id not in busy] + unowned
        for head in idle:
            if head.at_rest:
                self._tidier.tidy_soon(head.tenant, head.run_id)
        wanted = [head for head in idle if not head.at_rest]
        if self._is_server:
            wanted = wanted[: max(0, _OVERLOAD * self._slots - len(busy))]
            free = 0 if self.bursts.holds_the_queue() else self._slots - len(self._busy()) - len(wanted)
            if NOBODY in executors and free > 0:
                wanted += await self.claims.next_in_line(free)
        if wanted and not self._executions.is_draining:
            await self._claim(wanted)

    async def _bury_the_dead(self, others: set[str]) -> None:
        for executor in await self._heartbeat.dead(others):
            if count := await self.claims.bury(executor, self._heartbeat.presence):
                logger.info("Taking over %d of the runs of %s, which is dead or frozen", count, executor)
                self._sweep_due.set()

    async def _claim(self, wanted: list[Head]) -> None:
        for head in wanted:
            if head.claims >= _MOST_CLAIMS:
                error = CitewellError("The run was interrupted too often.", reason="RUN_NOT_RESUMABLE")
                with acting_for(head.tenant), suppress(Superseded):
                    await self._store.add(head.run_id, Entry([events.failed(error)]), claim=head.claim)
        workflows = await self._join()
        taken = await self.claims.take(wanted, self.id, workflows.seize)
        # DBOS's own poll may have begun one already.
        begun = self._executions.tasks
        self._claimed_at |= {run.id: time.monotonic() for _, run, _ in taken if run.id not in begun}
        if any(was_seized for _, _, was_seized in taken):
            workflows.go_on_with_seized()
        await asyncio.gather(*(workflows.start(head.tenant, run) for head, run, was_seized in taken if not was_seized))

    async def _stop(self) -> None:
        try:
            if tasks := list(self._executions.tasks.values()):
                await asyncio.wait(tasks, timeout=max(0, self._stop_by - time.monotonic()))
            await self._leave_runs()
            await cancel_all(self._loops)
            if self._workflows:
                await self._workflows.close()
        finally:
            await self._heartbeat.stop()

    async def _leave_runs(self) -> None:
        await cancel_all(self._executions.tasks.values())
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(_CHORES_AT_STOP_S):
                for head in await self.claims.held_by(self.id) if self._workflows else ():
                    if head.at_rest:
                        self._tidier.tidy_soon(head.tenant, head.run_id)
        await self._tidier.finish(_CHORES_AT_STOP_S)
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(_CHORES_AT_STOP_S):
                if self._workflows:
                    await self.claims.give_up(self.id)
                await self._relay.flush()
