"""A loopback proxy whose connections can be cut."""

import asyncio
from contextlib import suppress


class Proxy:
    """`target` is a loopback HOST:PORT, or the path of a socket."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._ends: set[asyncio.StreamWriter] = set()

    async def __aenter__(self) -> "Proxy":
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_error: object) -> None:
        self._server.close()
        self.cut()
        await asyncio.sleep(0)

    def cut(self) -> None:
        for end in list(self._ends):
            end.transport.abort()

    async def _serve(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        host, _, port = self._target.rpartition(":")
        try:
            opening = asyncio.open_connection(host, port) if host else asyncio.open_unix_connection(self._target)
            from_server, to_server = await opening
        except OSError:
            to_client.close()
            return
        self._ends |= {to_client, to_server}
        with suppress(asyncio.CancelledError):
            await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))
        self._ends -= {to_client, to_server}


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(65536):
            sink.write(data)
            await sink.drain()
    sink.close()
