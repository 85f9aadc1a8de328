"""Runs coroutines for blocking callers on another thread, since in a notebook their own has a loop running."""

import asyncio
import os
import queue
import threading
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()


def shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())


@cache
def _loop_of(_process: int) -> asyncio.AbstractEventLoop:
    """A fork has none of its parent's threads."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="citewell-client", daemon=True).start()
    return loop


class Call:
    """One coroutine, and the thread that waits for it."""

    def __init__(self) -> None:
        # None says that the coroutine has ended.
        self._chores: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()

    def handed_over(self, handler: Callable[[T], object]) -> Callable[[T], None]:
        """The handler runs in the waiting thread, where it may call the client again."""
        return lambda value: self._chores.put(lambda: handler(value))

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Ctrl-C, or a handler's error, cancels the coroutine and waits for it to tidy up."""
        loop = shared_loop()
        tasks: list[asyncio.Task[T]] = []

        def begin() -> None:
            tasks.append(loop.create_task(coroutine))
            tasks[0].add_done_callback(end)

        def end(task: asyncio.Task[T]) -> None:
            # A caller who has left never asks for the error, and asyncio would log that.
            if not task.cancelled():
                task.exception()
            self._chores.put(None)

        loop.call_soon_threadsafe(begin)
        try:
            while chore := self._chores.get():
                chore()
        except BaseException:
            loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            while not (tasks and tasks[0].done()):
                self._chores.get()
            raise
        return tasks[0].result()
