"""Background tasks."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that has neither the deadline of a call nor the context of a workflow."""
    return asyncio.create_task(work, context=contextvars.Context())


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
