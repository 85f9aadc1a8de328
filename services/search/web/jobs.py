"""Requests that several callers share, and how long a round waits for them."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from citewell._server.rpc.calls import acting_for, current_tenant

T = TypeVar("T")

# A wait looks at its requests again after this share of the time it has lasted, within these bounds.
_POLL_SHARE, _SHORTEST_POLL_S, _LONGEST_POLL_S = 0.1, 0.02, 0.25
_FIRST_GUESS_S = 1.0
# Waiting in line is not slowness, so it may take this many times as long.
_QUEUE_FACTOR = 4
# A request is never slow while it is within this many times its usual time.
_USUAL_FACTOR = 2
# The least time is for requests that may be healthy. One that has already failed gets this share of it.
_TROUBLED_SHARE = 0.2
_MOST_EXCUSES = 10


@dataclass
class Progress:
    """How far a request has come. Times are on the monotonic clock."""

    # What such a request usually takes, if that is known.
    usual_s: float | None = None
    # When it went out; None while it waits for its turn, and for an answer from the cache.
    sent_at: float | None = None
    # When a useful answer was in, though perhaps not yet parsed.
    arrived_at: float | None = None
    # When a provider answered it, if only with nothing.
    answered_at: float | None = None
    # Why it is being tried again or held back.
    trouble: str = ""
    # A round has gone on without it.
    abandoned: bool = False
    # Requests made that no caller has counted yet.
    unbilled: int = 0

    def send(self) -> None:
        self.sent_at = time.monotonic()

    def arrive(self) -> None:
        self.arrived_at = time.monotonic()

    @property
    def duration(self) -> float | None:
        return None if self.sent_at is None or self.arrived_at is None else self.arrived_at - self.sent_at

    def bill(self) -> int:
        count, self.unbilled = self.unbilled, 0
        return count


@dataclass(eq=False)
class Job(Generic[T]):
    task: asyncio.Task[T]
    progress: Progress

    async def result(self) -> T:
        """Waits for it. A caller that is cancelled leaves it running for the others."""
        return await asyncio.shield(self.task)


class Jobs(Generic[T]):
    """The work in flight. It runs to its own deadline whoever stops waiting, so a late answer still fills the cache."""

    def __init__(self) -> None:
        self._running: dict[Hashable, Job[T]] = {}

    def join(
        self, key: Hashable, work: Callable[[Progress], Coroutine[Any, Any, T]], usual_s: float | None = None
    ) -> Job[T]:
        """The tenant's job with this key, started if it is not running."""
        key = (current_tenant(), key)
        if key not in self._running:
            progress = Progress(usual_s)
            with acting_for(current_tenant()):
                task = asyncio.create_task(work(progress))
            self._running[key] = Job(task, progress)
            task.add_done_callback(lambda _: self._forget(key))
        return self._running[key]

    def _forget(self, key: Hashable) -> None:
        task = self._running.pop(key).task
        if not task.cancelled():
            task.exception()  # Marks it as seen: there may be no caller left.

    async def close(self) -> None:
        tasks = [job.task for job in self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def allowance(share_ended: float) -> float:
    """How many times the slowest answer so far the rest may take: 1.5 once three quarters are in, more before."""
    return 1 + max(0.5, 1.5 * (1 - share_ended) / share_ended)


def only_stragglers_remain(jobs: Sequence[Job[Any]], least_s: float, waiting_since: float, now: float) -> bool:
    """Whether every request that is still out has had its share of time, measured by those that came back."""
    out = [job.progress for job in jobs if not job.task.done() and job.progress.arrived_at is None]
    arrived = [job.progress for job in jobs if job.progress.arrived_at is not None]
    if not out or not arrived:
        return all(progress.abandoned for progress in out)
    seen = [progress.duration for progress in arrived if progress.duration is not None]
    factor = allowance(1 - sum(not (progress.trouble or progress.abandoned) for progress in out) / len(jobs))

    # Where most are being retried, those that get through are not the bulk but the first of it.
    has_enough = 2 * len(arrived) >= len(out)
    last_arrival = max(waiting_since, *(progress.arrived_at or 0 for progress in arrived))

    def is_late(progress: Progress) -> bool:
        if progress.trouble and has_enough:
            return now - waiting_since > factor * max([least_s * _TROUBLED_SHARE, *seen])
        limit = factor * max([least_s, *seen])
        if progress.trouble:
            return now - last_arrival > limit
        # Answers from the cache say nothing about how long a fresh one takes.
        usual_s = _FIRST_GUESS_S if progress.usual_s is None and not seen else progress.usual_s or 0
        limit = max(limit, _USUAL_FACTOR * usual_s)
        if progress.sent_at is None:
            return now - waiting_since > _QUEUE_FACTOR * limit
        return now - progress.sent_at > limit

    return all(progress.abandoned or is_late(progress) for progress in out)


def is_answering(requests: Sequence[Progress], usual_s: float, now: float) -> bool:
    """Whether a provider's last answer is recent. It may serve a few at a time, so the rest are not late until then."""
    answered = [(each.sent_at, each.answered_at) for each in requests if each.sent_at is not None and each.answered_at]
    if not answered:
        return False
    quickest_s = min(end - start for start, end in answered)
    return now - max(end for _, end in answered) <= _USUAL_FACTOR * max(usual_s, quickest_s)


async def wait_for_bulk(
    jobs: Sequence[Job[Any]],
    least_s: float,
    on_change: Callable[[], None] = lambda: None,
    needs_more: Callable[[], bool] = lambda: False,
) -> None:
    """Returns when only stragglers remain, unless `needs_more`. `on_change` may add to the jobs."""
    started = checked = time.monotonic()
    excuses, poll_s = _MOST_EXCUSES, _SHORTEST_POLL_S
    while True:
        on_change()
        now = time.monotonic()
        if only_stragglers_remain(jobs, least_s, started, now) and not needs_more():
            # After a stall of our own, an answer may be waiting unread.
            if now - checked < poll_s + 2 * _SHORTEST_POLL_S or not excuses or all(job.task.done() for job in jobs):
                return
            excuses -= 1
        checked, poll_s = now, min(max(_POLL_SHARE * (now - started), _SHORTEST_POLL_S), _LONGEST_POLL_S)
        running = [job.task for job in jobs if not job.task.done()]
        await asyncio.wait(running, timeout=poll_s, return_when=asyncio.FIRST_COMPLETED)


async def wait_for_processing(jobs: Sequence[Job[Any]], quiet_s: float) -> None:
    """Waits for the jobs whose answer has arrived to end, until none has ended for `quiet_s`."""
    while busy := [
        job.task for job in jobs if not job.task.done() and job.progress.arrived_at and not job.progress.abandoned
    ]:
        ended, _ = await asyncio.wait(busy, timeout=quiet_s, return_when=asyncio.FIRST_COMPLETED)
        if not ended:
            return
