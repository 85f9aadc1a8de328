"""What lets a workflow spend: its gateway is known to be alive, still has the run, and is not stopping."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from ..store.changes import Subscription


class Lease:
    """How long this gateway can be sure that no other has taken its runs."""

    def __init__(self) -> None:
        self._until = 0.0
        self._extended = asyncio.Event()

    @property
    def is_valid(self) -> bool:
        return time.monotonic() < self._until

    def extend(self, until: float) -> None:
        self._until = until
        self._extended.set()

    def void(self) -> None:
        self._until = 0

    async def valid(self) -> None:
        while not self.is_valid:
            self._extended.clear()
            await self._extended.wait()


class Tenure:
    """One claim on one run."""

    def __init__(self, lease: Lease, news: Subscription) -> None:
        self._lease, self._news, self._claim = lease, news, news.head.claim
        self._steps = 0
        self._is_winding_down = False
        self._wound_down = asyncio.Event()

    async def may_call(self) -> None:
        """A gateway that wakes from a freeze waits here, rather than pay for a step that another has done."""
        await self._lease.valid()
        if self._news.head.claim != self._claim:
            await _until_cancelled()

    @asynccontextmanager
    async def step(self) -> AsyncIterator[None]:
        if self._is_winding_down:
            await _until_cancelled()
        self._steps += 1
        try:
            yield
        finally:
            self._steps -= 1
            if self._is_winding_down:
                self.wind_down()

    def wind_down(self) -> None:
        """Steps in flight may finish, but no other begins."""
        self._is_winding_down = True
        if not self._steps:
            self._wound_down.set()

    async def wound_down(self) -> None:
        await self._wound_down.wait()

    async def lost(self) -> None:
        await self._news.until(lambda head: head.at_rest or head.claim != self._claim)


current_tenure: ContextVar[Tenure] = ContextVar("tenure")


async def _until_cancelled() -> None:
    await asyncio.Event().wait()
