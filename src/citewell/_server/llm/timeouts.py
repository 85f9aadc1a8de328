"""The time-outs of the requests in flight to one endpoint.

A server with one slot answers them in turn, and says nothing to those that wait. So a request's time starts again
whenever the server is seen to work on it, or on one that may be ahead of it.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial


@dataclass(eq=False)
class _Timer:
    timeout: asyncio.Timeout
    seconds: float
    # Once as many have been answered as were ever beside it, a request that is still waiting is in no queue.
    most_beside: int = 0
    answered_meanwhile: int = 0
    last_progress: float = 0

    def restart(self) -> None:
        if not self.timeout.expired():
            self.timeout.reschedule(asyncio.get_running_loop().time() + self.seconds)


class Timeouts:
    def __init__(self) -> None:
        self._timers: set[_Timer] = set()

    @asynccontextmanager
    async def timing(self, seconds: float) -> AsyncIterator[Callable[[], None]]:
        """Around one request. Call what it yields when more of the reply comes. Raises TimeoutError."""
        async with asyncio.timeout(seconds) as timeout:
            self._timers.add(timer := _Timer(timeout, seconds))
            for each in self._timers:
                each.most_beside = max(each.most_beside, len(self._timers) - 1)
            try:
                yield partial(self._note_progress, timer)
            finally:
                self._timers.remove(timer)
        for each in self._queued():
            each.restart()
            each.answered_meanwhile += 1

    def _note_progress(self, timer: _Timer) -> None:
        # Not for every token, which would cost more than reading it.
        if (now := asyncio.get_running_loop().time()) - timer.last_progress > timer.seconds / 100:
            timer.last_progress = now
            for each in {timer, *self._queued()}:
                each.restart()

    def _queued(self) -> list[_Timer]:
        return [each for each in self._timers if each.answered_meanwhile < each.most_beside]
