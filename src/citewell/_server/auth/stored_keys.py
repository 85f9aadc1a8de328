"""The stored keys as a running gateway reads them. Calls and streams that ask at the same time share one read."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any, TypeVar

from sqlalchemy.exc import SQLAlchemyError

from citewell._server.settings import Settings
from citewell.errors import FailedPrecondition, Unavailable, one_line

from .key_store import KeyStore, StoredKey
from .keys import FRESH_S

logger = logging.getLogger(__name__)

T = TypeVar("T")


class StoredKeys:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store: KeyStore | None = None
        self._opening = threading.Lock()
        # Every message waits for these reads, so they must not queue behind other work.
        self._threads = ThreadPoolExecutor(2, "keys")
        self._reads: dict[str, asyncio.Future[Any]] = {}
        self._reading_since = monotonic()
        self._seen_any = False

    async def any(self) -> bool:
        """Once true, always true."""
        if not self._seen_any and await self._recent("", KeyStore.any):
            self._seen_any = True
        return self._seen_any

    async def find(self, key: str) -> StoredKey | None:
        return await self._recent(key, lambda store: store.find(key))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._store:
            self._store.close()

    async def _recent(self, name: str, read: Callable[[KeyStore], T]) -> T:
        if monotonic() - self._reading_since >= FRESH_S:
            self._reads, self._reading_since = {}, monotonic()
        if name not in self._reads:
            self._reads[name] = asyncio.wrap_future(self._threads.submit(self._read, read))
            # All who waited may have left, and asyncio logs an error that nobody took.
            self._reads[name].add_done_callback(lambda done: done.cancelled() or done.exception())
        result: T = await asyncio.shield(self._reads[name])
        return result

    def _read(self, read: Callable[[KeyStore], T]) -> T:
        try:
            with self._opening:
                store = self._store = self._store or KeyStore(self._settings)
            return read(store)
        except (SQLAlchemyError, FailedPrecondition) as error:
            logger.warning("Cannot read the API keys: %s", one_line(str(getattr(error, "orig", error)), 300))
            raise Unavailable("The gateway cannot check keys just now.", reason="DATABASE_UNAVAILABLE") from None
