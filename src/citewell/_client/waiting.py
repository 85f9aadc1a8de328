"""Waits for a run's report."""

import asyncio
import inspect
import logging
from collections.abc import Callable

from citewell import v1 as pb
from citewell.errors import CitewellError

from .follower import Follower, require_success
from .report import Report

logger = logging.getLogger(__name__)

# It may be a coroutine function.
OnEvent = Callable[[pb.Event], object]

_cancelling: set[asyncio.Task[None]] = set()


async def report_of(follower: Follower, on_event: OnEvent | None) -> Report:
    async def goes_on(event: pb.Event) -> bool:
        await _tell(on_event, event)
        return True

    run = await follower.follow(goes_on)
    require_success(run)
    return Report(run)


async def report_or_cancel(follower: Follower, on_event: OnEvent | None) -> Report:
    """The caller has not been given the run's id, so the run ends if the caller leaves or its handler fails."""
    has_left = False

    async def tell(event: pb.Event) -> None:
        nonlocal has_left
        try:
            await _tell(None if has_left else on_event, event)
        except BaseException:
            has_left = True
            raise

    following = asyncio.create_task(report_of(follower, tell))
    try:
        return await asyncio.shield(following)
    except BaseException as cause:
        if has_left := has_left or isinstance(cause, asyncio.CancelledError):
            # A task of its own, because anyio cancels every further await of this one.
            _cancelling.add(task := asyncio.create_task(_cancel(follower, following)))
            task.add_done_callback(_cancelling.discard)
            await asyncio.shield(task)
        raise


async def cancellations() -> None:
    """Waits until the gateway has heard of the runs that this loop is cancelling. Call it before closing a channel."""
    if tasks := [task for task in _cancelling.copy() if task.get_loop() is asyncio.get_running_loop()]:
        await asyncio.wait(tasks)


async def _tell(on_event: OnEvent | None, event: pb.Event) -> None:
    if on_event and inspect.isawaitable(result := on_event(event)):
        await result


async def _cancel(follower: Follower, following: asyncio.Task[Report]) -> None:
    try:
        if await follower.learn_run_id(following):
            await follower.cancel()
    except CitewellError as error:
        logger.warning("%s", error.message)
    finally:
        following.cancel()
        await asyncio.gather(following, return_exceptions=True)
