"""Follows a run's events to its end, across broken streams."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

import grpc

from citewell import v1 as pb
from citewell.errors import CitewellError, FailedPrecondition, Unavailable, from_rpc_error

CALL_TIMEOUT_S = 60
RECONNECT_FOR_S = 60
_RECONNECT_PAUSE_S = 0.3
_CANCEL_TIMEOUT_S = 5
_BROKEN = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
# The gateway is there, and says why it cannot begin.
_GATEWAY_CANNOT_SERVE = ("SERVICE_UNAVAILABLE", "DATABASE_UNAVAILABLE")

Source = pb.RunRequest | pb.RefineRequest | str


class Follower:
    """Give it a request with a request id, or the id of a run that exists."""

    def __init__(
        self,
        channel: grpc.aio.Channel,
        source: Source,
        *,
        after_sequence: int = 0,
        reconnect_for_s: float = RECONNECT_FOR_S,
        on_break: Callable[[], None] = lambda: None,
        on_return: Callable[[], None] = lambda: None,
        way_back: Callable[[str], str] = "wait('{}')".format,
    ) -> None:
        """`way_back` words how the caller gets back to a run."""
        self._stub = pb.ResearchServiceStub(channel)
        self._request = None if isinstance(source, str) else source
        self.run_id = source if isinstance(source, str) else ""
        self._seen, self._reconnect_for_s = after_sequence, reconnect_for_s
        self._on_break, self._on_return, self._way_back = on_break, on_return, way_back
        self._first_event = asyncio.Event()
        self._broken_since: float | None = None

    async def events(self) -> AsyncGenerator[pb.Event]:
        """Every event exactly once, in order."""
        while True:
            call = self._open_stream()
            try:
                if self._broken_since is not None and self.run_id:
                    # A stream may stay quiet for minutes, so it takes another call to tell that the gateway is back.
                    await self._get_run()
                async for response in call:
                    self.run_id, self._seen = response.event.run_id, response.event.sequence
                    self._note_contact()
                    self._first_event.set()
                    yield response.event
                return
            except grpc.aio.AioRpcError as failure:
                await self._wait_out(failure)
            finally:
                call.cancel()

    async def get_run(self) -> pb.ResearchRun:
        while True:
            try:
                return await self._get_run()
            except grpc.aio.AioRpcError as failure:
                await self._wait_out(failure)

    async def follow(self, goes_on: Callable[[pb.Event], Awaitable[bool]]) -> pb.ResearchRun:
        """The run, once it has ended or `goes_on` has said no."""
        async with aclosing(self.events()) as events:
            async for event in events:
                if not await goes_on(event):
                    break
        return await self.get_run()

    async def learn_run_id(self, following: asyncio.Task[Any]) -> str:
        """The gateway may have accepted a run whose id is still on its way. Empty if none comes."""
        named = asyncio.create_task(self._first_event.wait())
        await asyncio.wait((named, following), timeout=_CANCEL_TIMEOUT_S, return_when=asyncio.FIRST_COMPLETED)
        named.cancel()
        return self.run_id

    async def cancel(self) -> bool:
        """False if the run had ended another way."""
        try:
            reply = await self._stub.Cancel(pb.CancelRequest(run_id=self.run_id), timeout=_CANCEL_TIMEOUT_S)
        except grpc.aio.AioRpcError:
            raise Unavailable(f"Cannot reach the gateway to cancel run {self.run_id}; it may still be going.") from None
        return reply.run.state == pb.RUN_STATE_CANCELLED

    def _open_stream(self) -> Any:
        if isinstance(self._request, pb.RefineRequest) and not self.run_id:
            return self._stub.Refine(self._request)
        if isinstance(self._request, pb.RunRequest) and not self.run_id:
            return self._stub.Run(self._request)
        return self._stub.Watch(pb.WatchRequest(run_id=self.run_id, after_sequence=self._seen))

    async def _get_run(self) -> pb.ResearchRun:
        reply = await self._stub.GetRun(pb.GetRunRequest(run_id=self.run_id), timeout=CALL_TIMEOUT_S)
        self._note_contact()
        return reply.run

    def _note_contact(self) -> None:
        if self._broken_since is not None:
            self._broken_since = None
            self._on_return()

    async def _wait_out(self, failure: grpc.aio.AioRpcError) -> None:
        """Returns when it is time to try again, and raises if that is of no use."""
        reason = from_rpc_error(failure).reason
        refused = not self._seen and reason in _GATEWAY_CANNOT_SERVE
        # A run may outlast a token, and the next call asks for the current one. That gets one try.
        may_be_renewed = reason == "TOKEN_EXPIRED" and self._broken_since is None
        if refused or not (failure.code() in _BROKEN or may_be_renewed):
            raise failure
        if self._broken_since is None:
            self._broken_since = time.monotonic()
            self._on_break()
        if time.monotonic() - self._broken_since > self._reconnect_for_s:
            advice = f" The run is kept: `{self._way_back(self.run_id)}` picks it up." if self.run_id else ""
            raise Unavailable(f"The gateway has been unavailable for {self._reconnect_for_s:g} s.{advice}") from None
        await asyncio.sleep(_RECONNECT_PAUSE_S)


def require_success(run: pb.ResearchRun) -> None:
    if run.state == pb.RUN_STATE_FAILED:
        raise CitewellError(f"The run failed: {run.error.message}", reason=run.error.reason)
    if run.state != pb.RUN_STATE_SUCCEEDED:
        raise FailedPrecondition(f"Run {run.id} was cancelled.", reason="RUN_CANCELLED")
