"""Wakes whoever waits on a run. relay.py brings the changes that other processes make."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from citewell import v1 as pb

FINAL_STATES = frozenset({pb.RUN_STATE_SUCCEEDED, pb.RUN_STATE_FAILED, pb.RUN_STATE_CANCELLED})
# In place of an executor: the run needs one.
NOBODY = "nobody"


@dataclass(frozen=True)
class Head:
    """The little that tells how far a run has got."""

    run_id: str
    tenant: str
    version: int
    last_sequence: int
    state: pb.RunState.ValueType
    executor: str | None
    claims: int = 0

    @property
    def claim(self) -> str:
        """Differs each time that the run is claimed, even by the same executor."""
        return f"{self.executor}/{self.claims}"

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
        # Called for each change that this process makes, and for each that it makes or learns of.
        self.on_published: list[Callable[[Head], None]] = []
        self.on_heard: list[Callable[[Head], None]] = []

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

    def watched(self) -> list[str]:
        return list(self._subscriptions)

    def executed_elsewhere(self, executor: str) -> list[str]:
        """Those of the watched runs that this executor is not known to have."""
        subscriptions = self._subscriptions.items()
        return [run_id for run_id, peers in subscriptions if next(iter(peers)).head.executor != executor]

    def publish(self, head: Head) -> None:
        for listener in self.on_published:
            listener(head)
        self.hear(head)

    def hear(self, head: Head) -> None:
        for listener in self.on_heard:
            listener(head)
        self.offer(head)

    def offer(self, head: Head) -> None:
        for subscription in self._subscriptions.get(head.run_id, ()):
            subscription.offer(head)

    def wake_all(self) -> None:
        for peers in self._subscriptions.values():
            for subscription in peers:
                subscription.wake()
