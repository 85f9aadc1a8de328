"""Background tasks. None ends without a word."""

import asyncio
import contextvars
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn, TypeVar

from citewell.errors import Unavailable

logger = logging.getLogger(__name__)

T = TypeVar("T")

_PAUSE_AFTER_ERROR_S = 0.5


def detached(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task that has neither the deadline of a call nor the context of a workflow."""
    return asyncio.create_task(work, context=contextvars.Context())


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A detached task that nobody awaits, so its error is logged."""

    def log_error(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            logger.error("A background task failed", exc_info=task.exception())

    task = detached(work)
    task.add_done_callback(log_error)
    return task


async def repeat(work: Callable[[], Awaitable[object]], interval_s: float, due: asyncio.Event | None = None) -> None:
    """Does the work now, and again after each interval or as soon as `due` is set. No error ends the loop."""
    due = due or asyncio.Event()
    while True:
        due.clear()
        try:
            await work()
        except Exception as error:
            # The database logs its own outages.
            if not isinstance(error, Unavailable):
                logger.exception("A background job failed, and will be tried again")
            await asyncio.sleep(_PAUSE_AFTER_ERROR_S)
        with suppress(TimeoutError):
            async with asyncio.timeout(interval_s):
                await due.wait()


async def until_cancelled() -> NoReturn:
    while True:
        await asyncio.Future()


async def cancel_all(tasks: Iterable[asyncio.Task[Any]]) -> None:
    cancelled = [task for task in tasks if task.cancel() or task.done()]
    await asyncio.gather(*cancelled, return_exceptions=True)


@asynccontextmanager
async def in_background(*loops: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [spawn(loop) for loop in loops]
    try:
        yield
    finally:
        await cancel_all(tasks)
