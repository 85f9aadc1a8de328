"""Calls the gateway on behalf of one HTTP request."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import grpc
from google.protobuf.message import Message
from starlette.requests import Request

from citewell import v1 as pb

from .failures import failure
from .settings import HttpSettings

_FORWARDED = ("authorization", "traceparent")


class Stubs:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self.methods: dict[str, Any] = vars(pb.ResearchServiceStub(channel)) | vars(pb.KnowledgeServiceStub(channel))


class Caller:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.settings: HttpSettings = request.app.state.settings
        self._stubs: Stubs = request.app.state.stubs
        sent = {name: request.headers[name] for name in _FORWARDED if name in request.headers}
        self._metadata = tuple((name, text) for name, text in sent.items() if text.isascii() and text.isprintable())
        if "authorization" in sent.keys() - dict(self._metadata).keys():
            message = "The Authorization header holds characters that no key has."
            raise failure(grpc.StatusCode.UNAUTHENTICATED, "UNAUTHENTICATED", message)

    def call(self, rpc: str, *message: Message) -> Any:
        return self._stubs.methods[rpc](*message, metadata=self._metadata)

    async def stream(self, rpc: str, message: Message) -> AsyncGenerator[Any, None]:
        """Reads a reply only when asked for one, so that a slow reader slows the sender and fills no buffer."""
        call = self.call(rpc, message)
        try:
            async for response in call:
                yield response
        finally:
            call.cancel()

    async def events(self, run_id: str, after_sequence: int = 0) -> AsyncGenerator[pb.Event, None]:
        wanted = pb.WatchRequest(run_id=run_id, after_sequence=after_sequence)
        async with aclosing(self.stream("Watch", wanted)) as responses:
            async for response in responses:
                yield response.event

    async def start(self, rpc: str, message: Message) -> str:
        """Starts a run with Run or Refine, leaves it going, and returns its id."""
        async with aclosing(self.stream(rpc, message)) as responses:
            return str((await anext(responses)).event.run_id)

    async def run(self, run_id: str) -> pb.ResearchRun:
        response: pb.GetRunResponse = await self.call("GetRun", pb.GetRunRequest(run_id=run_id))
        return response.run
