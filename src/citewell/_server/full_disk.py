"""Tells when this process's SQLite files have refused writes for so long that a command should stop waiting."""

import math
import time

_PATIENCE_S, _FEWEST_FAILURES = 10, 4
# Retries come further and further apart. After this long without a failure, the trouble is over.
_QUIET_S = 30


class FullDisk:
    def __init__(self) -> None:
        self._first = self._last = -math.inf
        self._failures = 0

    def record(self) -> None:
        now = time.monotonic()
        if now - self._last > _QUIET_S:
            self._first, self._failures = now, 0
        self._last, self._failures = now, self._failures + 1

    @property
    def has_lasted(self) -> bool:
        """Only just after a failure: once there is room again, a run that is picked up must be able to go on."""
        is_recent = time.monotonic() - self._last < 2
        return is_recent and self._failures >= _FEWEST_FAILURES and self._last - self._first >= _PATIENCE_S


# A command's gateway and search share a process and a disk, and a run waits for either.
full_disk = FullDisk()
