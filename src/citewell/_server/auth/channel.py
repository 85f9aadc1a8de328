"""A channel that adds credentials to each call, and can be replaced under its stubs."""

import asyncio
from collections.abc import Callable
from typing import Any, Self, cast

import grpc

from citewell._server.rpc.calls import Metadata

_LONGEST_CALL_S = 24 * 3600


def with_credentials(
    channel: grpc.aio.Channel,
    metadata: Callable[[], Metadata] = tuple,
    successor: Callable[[], grpc.aio.Channel | None] = lambda: None,
) -> grpc.aio.Channel:
    """Both functions are asked at each call. When there is a successor, calls under way finish where they began.

    gRPC's own call credentials need TLS, and it cannot renew a client's certificate.
    """
    return cast(grpc.aio.Channel, _Channel(channel, metadata, successor))


class _Channel:
    def __init__(
        self,
        channel: grpc.aio.Channel,
        metadata: Callable[[], Metadata],
        successor: Callable[[], grpc.aio.Channel | None],
    ) -> None:
        self._channel, self._metadata, self._successor = channel, metadata, successor
        self._retiring: dict[asyncio.Task[None], grpc.aio.Channel] = {}

    def __getattr__(self, name: str) -> Any:
        if name not in ("unary_unary", "unary_stream", "stream_unary", "stream_stream"):
            return getattr(self._channel, name)

        def method(*path: Any, **codecs: Any) -> Callable[..., Any]:
            def call(*request: Any, metadata: Any = None, **options: Any) -> Any:
                self._renew()
                own = tuple(metadata or ())
                added = tuple(entry for entry in self._metadata() if entry[0] not in dict(own))
                return getattr(self._channel, name)(*path, **codecs)(*request, metadata=own + added, **options)

            return call

        return method

    def _renew(self) -> None:
        if successor := self._successor():
            closing = asyncio.create_task(self._channel.close(_LONGEST_CALL_S))
            self._retiring[closing], self._channel = self._channel, successor
            closing.add_done_callback(self._retiring.pop)

    async def close(self, grace: float | None = None) -> None:
        for channel in (*self._retiring.values(), self._channel):
            await channel.close(grace)
        await asyncio.gather(*self._retiring, return_exceptions=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()
