"""Follows a run's events to its end, across broken streams."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import grpc

from citewell import v1 as pb
from citewell.cli.failures import Interrupted
from citewell.cli.termination import sigterm
from citewell.errors import CitewellError, FailedPrecondition, Unavailable, from_rpc_error

T = TypeVar("T")

CALL_TIMEOUT_S = 60
_RECONNECT_FOR_S = 60
_RECONNECT_PAUSE_S = 0.3
_CANCEL_TIMEOUT_S = 5
_BROKEN = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
# The gateway is there, and says why it cannot begin.
_GATEWAY_CANNOT_SERVE = ("SERVICE_UNAVAILABLE", "DATABASE_UNAVAILABLE")


class Follower:
    """Give it a request with a request id, or the id of a run that exists."""

    def __init__(
        self,
        channel: grpc.aio.Channel,
        source: pb.RunRequest | pb.RefineRequest | str,
        on_event: Callable[[pb.Event], None],
        on_break: Callable[[], None],
        on_return: Callable[[], None] = lambda: None,
        *,
        on_pause: Callable[[pb.ResearchRun], Awaitable[bool]] | None = None,
        after_sequence: int = 0,
    ) -> None:
        """`on_pause` is given a waiting run. If it returns False, the run is left waiting and `follow` returns it."""
        self._stub = pb.ResearchServiceStub(channel)
        self._request = None if isinstance(source, str) else source
        self.run_id = source if isinstance(source, str) else ""
        self._on_event, self._on_break, self._on_return = on_event, on_break, on_return
        self._on_pause, self._seen = on_pause, after_sequence
        self._unanswered = 0
        self._first_event = asyncio.Event()
        self._broken_since: float | None = None

    async def follow(self) -> pb.ResearchRun:
        """The run, once it has ended. Every event is passed on exactly once."""
        try:
            await self._across_breaks(self._read_stream)
            return await self._across_breaks(self._get_run)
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
        # The gateway may have accepted a run whose id is still on its way.
        named = asyncio.create_task(self._first_event.wait())
        await asyncio.wait((named, following), timeout=_CANCEL_TIMEOUT_S, return_when=asyncio.FIRST_COMPLETED)
        named.cancel()
        if not self.run_id or sigterm.received:
            return False
        try:
            reply = await self._stub.Cancel(pb.CancelRequest(run_id=self.run_id), timeout=_CANCEL_TIMEOUT_S)
        except grpc.aio.AioRpcError:
            raise Unavailable(f"Cannot reach the gateway to cancel run {self.run_id}; it may still be going.") from None
        return reply.run.state == pb.RUN_STATE_CANCELLED

    async def _read_stream(self) -> None:
        call: Any
        if isinstance(self._request, pb.RefineRequest) and not self.run_id:
            call = self._stub.Refine(self._request)
        elif isinstance(self._request, pb.RunRequest) and not self.run_id:
            call = self._stub.Run(self._request)
        else:
            call = self._stub.Watch(pb.WatchRequest(run_id=self.run_id, after_sequence=self._seen))
        try:
            if self._broken_since is not None and self.run_id:
                # A stream may stay quiet for minutes, so it takes another call to tell that the gateway is back.
                await self._get_run()
            if not await self._goes_on():
                return
            async for response in call:
                self.run_id, self._seen = response.event.run_id, response.event.sequence
                self._note_contact()
                self._first_event.set()
                self._on_event(response.event)
                self._unanswered = response.event.pause.number
                if not await self._goes_on():
                    return
        finally:
            call.cancel()

    async def _goes_on(self) -> bool:
        if not (self._on_pause and self._unanswered):
            return True
        run = await self._get_run()
        number, self._unanswered = self._unanswered, 0
        # A replay also holds the pauses that have had their reply.
        return run.pause.number != number or await self._on_pause(run)

    async def _get_run(self) -> pb.ResearchRun:
        reply = await self._stub.GetRun(pb.GetRunRequest(run_id=self.run_id), timeout=CALL_TIMEOUT_S)
        self._note_contact()
        return reply.run

    def _note_contact(self) -> None:
        if self._broken_since is not None:
            self._broken_since = None
            self._on_return()

    async def _across_breaks(self, attempt: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await attempt()
            except grpc.aio.AioRpcError as failure:
                refused = not self._seen and from_rpc_error(failure).reason in _GATEWAY_CANNOT_SERVE
                if failure.code() not in _BROKEN or refused:
                    raise
            if self._broken_since is None:
                self._broken_since = time.monotonic()
                self._on_break()
            if time.monotonic() - self._broken_since > _RECONNECT_FOR_S:
                advice = f" The run is kept: `citewell runs watch {self.run_id}` picks it up." if self.run_id else ""
                raise Unavailable(f"The gateway has been unavailable for {_RECONNECT_FOR_S} s.{advice}")
            await asyncio.sleep(_RECONNECT_PAUSE_S)


def require_success(run: pb.ResearchRun) -> None:
    if run.state == pb.RUN_STATE_FAILED:
        raise CitewellError(f"The run failed: {run.error.message}", reason=run.error.reason)
    if run.state != pb.RUN_STATE_SUCCEEDED:
        raise FailedPrecondition(f"Run {run.id} was cancelled.")
