"""Follows a run for a command: with its display, its dialogue and its signals."""

import asyncio
from collections.abc import Awaitable, Callable

import grpc

from citewell import v1 as pb
from citewell.cli.failures import Interrupted
from citewell.cli.termination import sigterm
from citewell.client import follower
from citewell.client.follower import CALL_TIMEOUT_S as CALL_TIMEOUT_S
from citewell.client.follower import require_success as require_success


class Follower:
    """Give it a request with a request id, or the id of a run that exists."""

    def __init__(
        self,
        channel: grpc.aio.Channel,
        source: follower.Source,
        on_event: Callable[[pb.Event], None],
        on_break: Callable[[], None],
        on_return: Callable[[], None] = lambda: None,
        *,
        on_pause: Callable[[pb.ResearchRun], Awaitable[bool]] | None = None,
        after_sequence: int = 0,
    ) -> None:
        """`on_pause` is given a waiting run. If it returns False, the run is left waiting and `follow` returns it."""
        self._stream = follower.Follower(
            channel, source, after_sequence=after_sequence, on_break=on_break, on_return=on_return
        )
        self._stream.way_back = "citewell runs watch {}"
        self._on_event, self._on_pause = on_event, on_pause

    @property
    def run_id(self) -> str:
        return self._stream.run_id

    async def follow(self) -> pb.ResearchRun:
        """The run, once it has ended. Every event is passed on exactly once."""
        try:
            return await self._stream.follow(self._goes_on)
        except asyncio.CancelledError:
            if sigterm.received and self.run_id:
                sigterm.kept_runs.append(self.run_id)
            raise

    async def follow_or_cancel(self) -> pb.ResearchRun:
        """As `follow`, but Ctrl-C or a closed output ends the run too."""
        following = asyncio.create_task(self.follow())
        try:
            return await asyncio.shield(following)
        except asyncio.CancelledError:
            if await self._cancel(following):
                raise Interrupted(f"Cancelled run {self.run_id}.") from None
            raise
        except OSError:
            await self._cancel(following)
            raise
        finally:
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)

    async def _cancel(self, following: asyncio.Task[pb.ResearchRun]) -> bool:
        return bool(await self._stream.learn_run_id(following)) and not sigterm.received and await self._stream.cancel()

    async def _goes_on(self, event: pb.Event) -> bool:
        self._on_event(event)
        if not (self._on_pause and event.pause.number):
            return True
        run = await self._stream.get_run()
        # A replay also holds the pauses that have had their reply.
        return run.pause.number != event.pause.number or await self._on_pause(run)
