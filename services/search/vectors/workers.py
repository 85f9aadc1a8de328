"""Who computes vectors: a caller who waits for them, or a server that has time to spare."""

import asyncio
import logging
import os
import secrets
import sys
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress

from citewell._server.database import Database
from citewell.errors import CitewellError, NotFound, Unavailable

from ..store import bases
from ..store.bases import Base
from .semantic import Semantic

logger = logging.getLogger(__name__)

_MOST_THREADS = 4
_LOOK_EVERY_S = 1.0
# A base is left to the worker that last added to it, until that one has been silent for this long.
_LEASE_S = 15.0
_RETRY_S = 60.0


async def compute_now(semantic: Semantic, base: Base) -> AsyncGenerator[Base, None]:
    """Yields the base at the start and after each batch."""
    embedder, worker = semantic.embedder_for(base), secrets.randbits(62)
    yield base
    with _threads(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        while embedder and base.vector_count < base.passage_count:
            base = await semantic.advance(base, embedder, worker, threads)
            embedder = semantic.embedder_for(base)
            yield base


@asynccontextmanager
async def computing_in_background(database: Database, semantic: Semantic) -> AsyncIterator[None]:
    with _threads(1, _give_way) as threads:
        task = asyncio.create_task(_Background(database, semantic, threads).run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


class _Background:
    """Gives each base a batch in turn. All its progress is in the database, so any server goes on with it."""

    def __init__(self, database: Database, semantic: Semantic, threads: Executor) -> None:
        self._database, self._semantic, self._threads = database, semantic, threads
        self._worker = secrets.randbits(62)
        self._retry_at: dict[int, float] = {}

    async def run(self) -> None:
        while True:
            try:
                advanced = [await self._advance(base) for base in await self._database.read(bases.lacking_vectors)]
            except Unavailable:
                await asyncio.sleep(_LOOK_EVERY_S)
            except Exception:
                logger.exception("Could not compute vectors")
                await asyncio.sleep(_RETRY_S)
            else:
                await asyncio.sleep(0 if any(advanced) else _LOOK_EVERY_S)

    async def _advance(self, base: Base) -> bool:
        taken = base.vector_worker != self._worker and abs(time.time() - base.vector_time) < _LEASE_S
        if taken or self._retry_at.get(base.id, 0) > time.monotonic():
            return False
        try:
            if embedder := self._semantic.embedder_for(base):
                await self._semantic.advance(base, embedder, self._worker, self._threads)
                self._retry_at.pop(base.id, None)
                return True
        except NotFound:
            pass
        except CitewellError as error:
            if base.id not in self._retry_at:
                logger.warning("The vectors of %s have to wait. %s", base.name, error.message)
            self._retry_at[base.id] = time.monotonic() + _RETRY_S
        return False


@contextmanager
def _threads(count: int, initializer: Callable[[], None] | None = None) -> Iterator[Executor]:
    threads = ThreadPoolExecutor(count, "vectors", initializer)
    try:
        yield threads
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _give_way() -> None:
    if sys.platform == "linux":  # Elsewhere a priority belongs to the whole process.
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 15)
