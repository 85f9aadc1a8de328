"""Starts and stops the HTTP server."""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial

import uvicorn
from starlette.types import ASGIApp

from citewell._server.auth.addresses import is_socket
from citewell._server.auth.tls import http_context
from citewell._server.rpc.calls import open_channel
from citewell._server.rpc.serving import check_address
from citewell._server.settings import Settings
from citewell.errors import FailedPrecondition, InvalidArgument

from .app import make_app
from .settings import HttpSettings

# Longer than the minute for which load balancers reuse an idle connection.
_KEEP_ALIVE_S = 75
_LONGEST_HEAD_BYTES = 128 * 1024


class HttpServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._serving: asyncio.Task[None] | None = None
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.host, config.host)
        host = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if config.is_ssl else 'http'}://{host}:{listener.getsockname()[1]}"

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are for the command, which has other servers to stop too."""
        yield

    @contextmanager
    def accepting(self) -> Iterator[None]:
        """Takes requests until the block ends. Those under way then go on."""
        self._serving = asyncio.create_task(self.serve([self._listener]))
        try:
            yield
        finally:
            self.should_exit = True

    async def finish(self) -> None:
        if self._serving is None:
            return
        while (await asyncio.wait([self._serving], timeout=1))[1]:
            if not self.server_state.tasks:
                # Closing TLS waits for the client's goodbye, which an idle client never sends.
                for connection in list(self.server_state.connections):
                    if not connection.transport.get_write_buffer_size():
                        connection.transport.abort()
        self._serving.result()


@asynccontextmanager
async def open_http(address: str, gateway: str, settings: Settings, *, or_any_port: bool) -> AsyncIterator[HttpServer]:
    """Binds the address. `gateway` is where the RPCs will be."""
    check_address(address, settings)
    async with open_channel(gateway) as channel:
        app_for = partial(make_app, channel, HttpSettings.load())
        async with open_server(address, app_for, settings, or_any_port=or_any_port) as server:
            yield server


@asynccontextmanager
async def open_server(
    address: str, app_for: Callable[[str], ASGIApp], settings: Settings, *, or_any_port: bool = False
) -> AsyncIterator[HttpServer]:
    """Binds an address that has been checked. `app_for` is given its host."""
    if is_socket(address):
        raise InvalidArgument("HTTP needs HOST:PORT, such as 127.0.0.1:8051.")
    host, _, port = address.rpartition(":")
    host, tls = host.strip("[]"), http_context(settings)
    with _listen(host, [int(port), 0] if or_any_port else [int(port)]) as listener:
        config = uvicorn.Config(
            app_for(host),
            host=host,
            ssl_context_factory=(lambda _config, _default: tls) if tls else None,
            http="h11",
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,  # A URL may hold a question.
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=math.ceil(settings.stop_grace_s) + 1,
            h11_max_incomplete_event_size=_LONGEST_HEAD_BYTES,
        )
        server = HttpServer(config, listener)
        try:
            yield server
        finally:
            await server.finish()


def _listen(host: str, ports: list[int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        with suppress(OSError, UnicodeError):
            return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    raise FailedPrecondition(f"Cannot serve HTTP on {host}:{ports[0]}; is it in use?", reason="ADDRESS_IN_USE")
