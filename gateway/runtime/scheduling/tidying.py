"""Frees what a run no longer needs once it has ended or waits for its caller."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from citewell import v1 as pb
from citewell._server.rpc.calls import acting_for, outgoing
from citewell._server.rpc.interceptor import public_error
from citewell.errors import NotFound

from ..services import Services, retrying
from ..store.store import Store
from ..tasks import cancel_all, spawn

logger = logging.getLogger(__name__)

_TIMEOUT_S = 30


class Tidier:
    """Tidying up twice does no harm, so what fails is left for a later sweep."""

    def __init__(self, store: Store, services: Services, forget: Callable[[pb.ResearchRun], Awaitable[None]]) -> None:
        self._store, self._services, self._forget = store, services, forget
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def tidy_soon(self, tenant: str, run_id: str) -> None:
        if run_id not in self._tasks:
            self._tasks[run_id] = spawn(self._tidy(tenant, run_id))
            self._tasks[run_id].add_done_callback(lambda _: self._tasks.pop(run_id))

    async def finish(self, timeout_s: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=timeout_s)
        await cancel_all(self._tasks.values())

    async def _tidy(self, tenant: str, run_id: str) -> None:
        try:
            with acting_for(tenant):
                run = await self._store.run(run_id, with_report=True)
                if run.HasField("end_time"):
                    await self._release_pins(run)
                elif run.state != pb.RUN_STATE_WAITING:
                    return
                await self._forget(run)
                await self._store.let_go(run_id, run.last_sequence)
        except NotFound:
            pass  # Deleted meanwhile.
        except Exception as error:
            logger.warning("Cannot tidy up after run %s: %s", run_id, public_error(error, "tidying up").message)

    async def _release_pins(self, run: pb.ResearchRun) -> None:
        request = pb.ReleasePinsRequest(run_id=run.id, keep_source_ids=[source.id for source in run.report.sources])
        await retrying(lambda: self._services.search.ReleasePins(request, **outgoing(_TIMEOUT_S)), _TIMEOUT_S, "search")
