"""The runs that this process is working on."""

import asyncio
from contextlib import suppress
from typing import Any

from citewell import v1 as pb
from citewell._server.rpc.calls import acting_for
from citewell._server.rpc.interceptor import public_error
from citewell._server.telemetry.operations import run_executing
from citewell.errors import NotFound, Unavailable

from .. import events
from ..services import Services
from ..store.changes import Subscription
from ..store.entries import Entry
from ..store.store import Store
from ..store.transactions import Superseded
from ..tasks import cancel_all
from .claims import Claims
from .tenure import Lease, Tenure, current_tenure
from .tidying import Tidier


class Executions:
    def __init__(
        self, store: Store, services: Services, lease: Lease, claims: Claims, tidier: Tidier, root: Any
    ) -> None:
        self._root = root
        self._store, self._services, self._lease, self._claims, self._tidier = store, services, lease, claims, tidier
        self._executor = store.database.name
        self.tasks: dict[str, asyncio.Task[Any]] = {}
        self.is_draining = False
        self._tenures: set[Tenure] = set()

    async def execute(self, tenant: str, run_id: str, task: asyncio.Task[Any]) -> None:
        """Works on a run for as long as it is this gateway's. If it is left unfinished, a sweep takes it up again."""
        if earlier := self.tasks.get(run_id):
            earlier.cancel()
        self.tasks[run_id] = task
        try:
            with acting_for(tenant), suppress(Superseded, Unavailable, NotFound):
                async with self._store.following(run_id) as news:
                    if news.head.executor == self._executor and not news.head.at_rest:
                        await self._research_while_ours(await self._store.run(run_id), news)
                    if news.head.at_rest:
                        self._tidier.tidy_soon(tenant, run_id)
                    elif self.is_draining:
                        await self._claims.give_up(self._executor, [run_id])
        finally:
            if self.tasks.get(run_id) is task:
                del self.tasks[run_id]

    def drain(self) -> None:
        """Each run is handed on as soon as its steps in flight have finished."""
        self.is_draining = True
        for tenure in self._tenures:
            tenure.wind_down()

    async def _research_while_ours(self, run: pb.ResearchRun, news: Subscription) -> None:
        from ..durable import LOST_WORKFLOW, is_current

        head = news.head
        if self.is_draining or head.executor != self._executor or not is_current(run):
            return
        tenure = Tenure(self._lease, news)
        current_tenure.set(tenure)
        self._tenures.add(tenure)
        work = asyncio.create_task(self._research(run, head.claim))
        ends = [work, asyncio.create_task(tenure.lost()), asyncio.create_task(tenure.wound_down())]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._tenures.remove(tenure)
            await cancel_all(ends)
        if not work.cancelled():
            with suppress(Superseded, *LOST_WORKFLOW):
                work.result()

    async def _research(self, run: pb.ResearchRun, claim: str) -> None:
        from ..context import RunContext

        with run_executing(run):
            try:
                context = RunContext(run, self._services, self._store, claim)
                async with context.open():
                    try:
                        await self._root(context)
                    except Superseded:
                        raise
                    except Exception as error:
                        context.emit(Entry([events.failed(public_error(error, f"run {run.id}"))]))
            except (Superseded, Unavailable):
                raise
            except Exception as error:
                await self._store.add(run.id, Entry([events.failed(public_error(error, f"run {run.id}"))]), claim=claim)
