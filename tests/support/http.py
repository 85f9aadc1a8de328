"""The suite with its HTTP server, in this process or as a real one."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx

from citewell._admin.suite import run_gateway_with_http, run_services
from citewell._server.settings import Settings
from tests.support.parsers import sharing_parsers
from tests.support.suite import Gateway, Server, gateway_at


@dataclass
class Door:
    """`http` has `url` as its base, and `gateway` is a gRPC client of the same gateway."""

    url: str
    http: httpx.AsyncClient
    gateway: Gateway


@asynccontextmanager
async def gateway_with_http(settings: Settings, **client_options) -> AsyncIterator[Door]:
    """A gateway on this event loop, in front of the services that the settings name."""
    async with (
        run_gateway_with_http("127.0.0.1:0", "127.0.0.1:0", settings) as (address, url),
        gateway_at(address) as gateway,
        httpx.AsyncClient(base_url=url, timeout=90, **client_options) as http,
    ):
        yield Door(url, http, gateway)


@asynccontextmanager
async def suite_with_http(**settings) -> AsyncIterator[Door]:
    """All seven on this event loop."""
    async with (
        sharing_parsers(),
        run_services(Settings.load(**{"stop_grace_s": 1, **settings})) as wired,
        gateway_with_http(wired) as door,
    ):
        yield door


class HttpServer(Server):
    """A real `citewell serve` with HTTP. `url` waits until it listens."""

    def __init__(self, name: str = "all", http_address: str = "127.0.0.1:0", **variables: str) -> None:
        super().__init__(name, CITEWELL_HTTP_ADDRESS=http_address, **variables)

    @property
    def url(self) -> str:
        assert self.address
        return re.search(r"HTTP routes at (\S+)\n", self.output)[1]


def events_in(stream: str) -> list[dict]:
    """The data of the server-sent events in a text."""
    return [json.loads(line.removeprefix("data: ")) for line in stream.split("\n") if line.startswith("data: ")]
