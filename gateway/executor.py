"""Runs this process's workflows, takes over those of dead processes, and tidies up after runs that have ended."""

import asyncio
import contextvars
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from citewell import v1 as pb
from citewell.calls import acting_for, outgoing
from citewell.errors import CitewellError, Unavailable
from citewell.interceptor import public_error
from citewell.settings import Settings

from . import events
from .changes import Head
from .entries import Entry
from .presence import new_executor_id, open_presence
from .services import Services, patiently
from .store import Store, Superseded

if TYPE_CHECKING:
    from .durable import Workflows

logger = logging.getLogger(__name__)

_SWEEP_INTERVAL_S = 1
_TIDY_TIMEOUT_S = 30
_TIDY_AT_STOP_S = 2


class Executor:
    def __init__(self, settings: Settings, store: Store, services: Services) -> None:
        self.id = new_executor_id()
        self._settings, self._store, self._services = settings, store, services
        self._presence = open_presence(settings, store.database)
        self._workflows: Workflows | None = None
        self._executing: dict[str, asyncio.Task[Any]] = {}
        self._tidying: dict[str, asyncio.Task[None]] = {}
        self._sweep_due = asyncio.Event()
        self._stopping = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """When the block ends, unfinished runs are left for another gateway, or this one's next start."""
        loops = []
        try:
            if self._settings.resume_runs == "all":
                self.launch()
            loops = [_spawn(self._store.changes.poll(self._store.heads)), _spawn(self._sweep_forever())]
            yield
        finally:
            self._stopping = True
            await _cancel(loops)
            await self._stop_workflows()

    def launch(self) -> "Workflows":
        """Readies this process to execute runs. Call it before naming this executor in the store."""
        if self._workflows is None:
            from .durable import Workflows

            self._presence.hold(self.id)
            self._workflows = Workflows(self._settings, self.id, self._execute)
        return self._workflows

    def look_after(self, head: Head) -> None:
        """Someone waits for this run: if its process has died, take it over now rather than within a second."""
        if not head.at_rest and head.executor != self.id:
            self._sweep_due.set()

    async def cancel(self, run_id: str) -> None:
        """Writes the last event. Whichever process executes the run sees it, and stops."""
        with suppress(Superseded):
            head = await self._store.add(run_id, Entry([events.cancelled()]))
            if head.executor and not await self._is_alive(head.executor):
                self._tidy_soon(head.tenant, run_id)

    async def resume(self, run_id: str, reply: Callable[[pb.ResearchRun], Entry]) -> Head:
        """Queues a waiting run again. `reply` gives its RESUMED event, or raises; the run is locked meanwhile."""
        head = await self._store.amend(run_id, reply)
        self._sweep_due.set()
        return head

    async def _execute(self, tenant: str, run_id: str) -> None:
        """The DBOS workflow. Cancelling its task leaves it pending, to be resumed."""
        from .durable import is_current

        task = asyncio.current_task()
        if task is None or self._stopping:
            raise asyncio.CancelledError
        if earlier := self._executing.get(run_id):
            earlier.cancel()
        self._executing[run_id] = task
        task.add_done_callback(lambda _: self._executed(tenant, run_id, task))
        with acting_for(tenant):
            patience_s = self._services.settings.patience_s
            if not is_current(await patiently(lambda: self._store.run(run_id), patience_s, "gateway")):
                return
            head, run = await patiently(lambda: self._store.assign(run_id, self.id), patience_s, "gateway")
            if not head.at_rest:
                await self._research_while_ours(head, run)

    async def _research_while_ours(self, head: Head, run: pb.ResearchRun) -> None:
        from .workflow import research

        with self._store.changes.subscribe(head) as news:
            work = asyncio.create_task(research(run, self._services, self._store, self.id))
            lost = asyncio.create_task(news.until(lambda latest: latest.at_rest or latest.executor != self.id))
            try:
                await asyncio.wait((work, lost), return_when=asyncio.FIRST_COMPLETED)
            finally:
                await _cancel([work, lost])
        if not work.cancelled():
            with suppress(Superseded):
                work.result()

    def _executed(self, tenant: str, run_id: str, task: asyncio.Task[Any]) -> None:
        if self._executing.get(run_id) is task:
            del self._executing[run_id]
            if not task.cancelled():
                self._tidy_soon(tenant, run_id)

    def _tidy_soon(self, tenant: str, run_id: str) -> None:
        if run_id not in self._tidying:
            self._tidying[run_id] = _spawn(self._tidy(tenant, run_id))
            self._tidying[run_id].add_done_callback(lambda _: self._tidying.pop(run_id))

    async def _tidy(self, tenant: str, run_id: str) -> None:
        """Frees what an ended or waiting run no longer needs. If this fails, a later sweep repeats it."""
        try:
            with acting_for(tenant):
                run = await self._store.run(run_id, with_report=True)
                if run.HasField("end_time"):
                    request = pb.ReleasePinsRequest(run_id=run_id, keep_source_ids=[s.id for s in run.report.sources])
                    await patiently(
                        lambda: self._services.search.ReleasePins(request, **outgoing(_TIDY_TIMEOUT_S)),
                        _TIDY_TIMEOUT_S,
                        "search",
                    )
                elif run.state != pb.RUN_STATE_WAITING:
                    self._sweep_due.set()
                    return
                await self.launch().forget(run)
                await self._store.let_go(run_id, run.last_sequence)
        except Exception as error:
            logger.warning("Cannot tidy up after run %s: %s", run_id, public_error(error, "tidying up").message)

    async def _sweep_forever(self) -> None:
        while True:
            self._sweep_due.clear()
            try:
                await self._sweep()
            except Unavailable:
                pass  # The store has logged it.
            except Exception:
                logger.exception("Cannot look for interrupted runs")
            with suppress(TimeoutError):
                async with asyncio.timeout(_SWEEP_INTERVAL_S):
                    await self._sweep_due.wait()

    async def _sweep(self) -> None:
        """Finds the runs that nobody is working on."""
        heads = await self._store.untidy()
        if self._workflows:
            await asyncio.to_thread(self._presence.hold, self.id)
        if self._settings.resume_runs == "watched":
            heads = [head for head in heads if self._store.changes.is_watched(head.run_id)]
        others = {head.executor for head in heads if head.executor and head.executor != self.id}
        alive = {executor for executor in others if await self._is_alive(executor)}
        for head in heads:
            if head.executor in alive or head.run_id in self._executing:
                continue
            if head.at_rest:
                self._tidy_soon(head.tenant, head.run_id)
            else:
                await self._take_up(head)

    async def _take_up(self, head: Head) -> None:
        workflows = self.launch()
        from .durable import Standing

        with acting_for(head.tenant):
            run = await self._store.run(head.run_id)
        if run.last_sequence != head.last_sequence:
            return
        standing, executor = await workflows.standing(run)
        if standing is Standing.MISSING:
            # Its caller has replied, or its gateway died between storing the run and starting the workflow.
            await workflows.start(head.tenant, run)
        elif standing is Standing.CLAIMED and not await self._is_alive(executor):
            logger.info("Taking over the runs of gateway %s, which has stopped", executor)
            await workflows.take_over(executor)
        elif standing is Standing.OVER:
            error = CitewellError("The run was interrupted and cannot be resumed.", reason="RUN_NOT_RESUMABLE")
            with acting_for(head.tenant), suppress(Superseded):
                if not (await self._store.head(head.run_id)).at_rest:
                    await self._store.add(head.run_id, Entry([events.failed(error)]))

    async def _is_alive(self, executor: str) -> bool:
        return executor == self.id or await asyncio.to_thread(self._presence.is_alive, executor)

    async def _stop_workflows(self) -> None:
        try:
            with suppress(TimeoutError, Unavailable):
                async with asyncio.timeout(_TIDY_AT_STOP_S):
                    await self._let_ended_runs_be_tidied()
            await _cancel(list(self._executing.values()))
            await _cancel(list(self._tidying.values()))
            if self._workflows:
                await self._workflows.close()
        finally:
            self._presence.release()

    async def _let_ended_runs_be_tidied(self) -> None:
        executing = dict(self._executing)
        if ending := [executing[head.run_id] for head in await self._store.heads(executing) if head.at_rest]:
            await asyncio.wait(ending)
        if self._tidying:
            await asyncio.wait(self._tidying.values())


def _spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that has neither the deadline of a call nor the context of a workflow."""
    return asyncio.create_task(work, context=contextvars.Context())


async def _cancel(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
