"""Wakes whoever waits on a run: at once for a change made here, by one shared poll for another process's."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from citewell import v1 as pb
from citewell.errors import Unavailable

logger = logging.getLogger(__name__)

FINAL_STATES = frozenset({pb.RUN_STATE_SUCCEEDED, pb.RUN_STATE_FAILED, pb.RUN_STATE_CANCELLED})
# In place of an executor: the run needs one.
NOBODY = "nobody"
_POLL_INTERVAL_S = 0.1


@dataclass(frozen=True)
class Head:
    """The little that tells how far a run has got."""

    run_id: str
    tenant: str
    version: int
    last_sequence: int
    state: pb.RunState.ValueType
    executor: str | None

    @property
    def ended(self) -> bool:
        return self.state in FINAL_STATES

    @property
    def at_rest(self) -> bool:
        """It has ended, or waits for its caller."""
        return self.ended or self.state == pb.RUN_STATE_WAITING


class Subscription:
    """Holds only the latest head, so a slow reader grows no buffer."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self._changed = asyncio.Event()

    def offer(self, head: Head) -> None:
        if head.version > self.head.version:
            self.head = head
            self.wake()

    def wake(self) -> None:
        self._changed.set()

    async def until(self, condition: Callable[[Head], bool]) -> Head:
        while not condition(self.head):
            self._changed.clear()
            await self._changed.wait()
        return self.head


class Changes:
    def __init__(self) -> None:
        self._subscriptions: dict[str, set[Subscription]] = {}

    @contextmanager
    def subscribe(self, head: Head) -> Iterator[Subscription]:
        subscription = Subscription(head)
        peers = self._subscriptions.setdefault(head.run_id, set())
        peers.add(subscription)
        try:
            yield subscription
        finally:
            peers.remove(subscription)
            if not peers:
                del self._subscriptions[head.run_id]

    def is_watched(self, run_id: str) -> bool:
        return run_id in self._subscriptions

    def publish(self, head: Head) -> None:
        for subscription in self._subscriptions.get(head.run_id, ()):
            subscription.offer(head)

    def wake_all(self) -> None:
        for peers in self._subscriptions.values():
            for subscription in peers:
                subscription.wake()

    async def poll(self, read_heads: Callable[[Collection[str]], Awaitable[list[Head]]]) -> None:
        while True:
            await asyncio.sleep(_POLL_INTERVAL_S)
            if not self._subscriptions:
                continue
            try:
                for head in await read_heads(list(self._subscriptions)):
                    self.publish(head)
            except Unavailable:
                await asyncio.sleep(1)
            except Exception:
                logger.exception("Cannot poll for changes to runs")
                await asyncio.sleep(1)
