"""Lets a burst of calls be accepted, or refused, before the runs that they start take the processor."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_BURST_CALLS = 8
# So that a flood which never ends does not stop the queue.
_LONGEST_HOLD_S = 20


class Bursts:
    def __init__(self) -> None:
        self._calls = 0
        self._held_since: float | None = None

    @contextmanager
    def accepting(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            if not self._calls:
                self._held_since = None

    def holds_the_queue(self) -> bool:
        if self._held_since is None and self._calls >= _BURST_CALLS:
            self._held_since = time.monotonic()
        return self._held_since is not None and time.monotonic() - self._held_since < _LONGEST_HOLD_S
