"""Keeps this gateway's presence up, and its lease with it."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from citewell._server.settings import Settings
from citewell.errors import Unavailable

from ..store.store import Store
from .presence import open_presence
from .tenure import Lease

logger = logging.getLogger(__name__)

T = TypeVar("T")

_BEAT_S = 0.5


class Heartbeat:
    def __init__(self, settings: Settings, store: Store, lease_s: float) -> None:
        self.presence, self.lease = open_presence(settings, store.database, lease_s), Lease()
        self._store = store
        # A thread of its own, so that a busy gateway does not pass for a frozen one.
        self._thread = ThreadPoolExecutor(1, "presence")

    async def beat(self) -> None:
        began = time.monotonic()
        try:
            if not await self._in_thread(self.presence.hold) or not self.lease.is_valid:
                # Runs may have been taken meanwhile, and their workflows must hear of it before they go on.
                self.lease.void()
                await self._store.refresh()
        except Exception:
            self.lease.void()
            raise
        self.lease.extend(began + self.presence.lease_s)

    async def beat_forever(self) -> None:
        while True:
            await asyncio.sleep(_BEAT_S)
            try:
                await self.beat()
            except Unavailable:
                pass  # The database has logged it.
            except Exception:
                logger.exception("Cannot renew this gateway's lease")

    async def dead(self, executors: Collection[str]) -> list[str]:
        return await self._in_thread(lambda: self.presence.dead(executors))

    async def stop(self) -> None:
        await self._in_thread(self.presence.release)
        self._thread.shutdown(wait=False)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))
