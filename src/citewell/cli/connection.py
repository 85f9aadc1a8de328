"""Reaches a gateway: a running one, or the suite started inside this process."""

import argparse
import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from citewell.calls import open_channel
from citewell.cli import terminal
from citewell.cli.termination import stopping_on_sigterm
from citewell.errors import InvalidArgument, Unavailable

_CONNECT_TIMEOUT_S = 3
_ADDRESS = re.compile(r"unix:.+|(dns:///)?([\w.-]+|\[[0-9A-Fa-f:.]+\]):(?P<port>[0-9]{1,5})")


def add_server_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--server",
        metavar="HOST:PORT",
        default=os.environ.get("CITEWELL_SERVER", ""),
        help="a running gateway (default: CITEWELL_SERVER, or else the suite runs inside this command)",
    )


@asynccontextmanager
async def connect(arguments: argparse.Namespace, *, gateway_only: bool = False) -> AsyncIterator[grpc.aio.Channel]:
    """A channel to the gateway. `gateway_only` spares a command that only reads stored runs the six services."""
    server = arguments.server.strip()
    if not server and not gateway_only:
        _warn_of_unused_endpoints(arguments)
    with stopping_on_sigterm(server):
        async with _remote(server) if server else _embedded(gateway_only) as channel:
            yield channel


def _warn_of_unused_endpoints(arguments: argparse.Namespace) -> None:
    """The services log this too, but a command's log is a file that nobody is reading."""
    from citewell.llm import unused_endpoints

    profile = (arguments.model_profile or "") if "model_profile" in arguments else None
    for problem in unused_endpoints(profile):
        terminal.tell(f"Warning: {problem}")


@asynccontextmanager
async def _remote(address: str) -> AsyncIterator[grpc.aio.Channel]:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"] or 0) > 65535:
        raise InvalidArgument(f"'{address}' is not a server's address; write HOST:PORT, such as 127.0.0.1:50051.")
    async with open_channel(address) as channel:
        try:
            await asyncio.wait_for(channel.channel_ready(), _CONNECT_TIMEOUT_S)
        except TimeoutError:
            raise Unavailable(f"Cannot reach a gateway at {address}; is `citewell serve` running there?") from None
        yield channel


@asynccontextmanager
async def _embedded(gateway_only: bool) -> AsyncIterator[grpc.aio.Channel]:
    from citewell import logs, suite
    from citewell.settings import Settings

    # A command lives for seconds: it takes up no run that it was not asked to watch, and has no callers to drain.
    settings = Settings.load(resume_runs="watched", stop_grace_s=0)
    logs.log_to_file(settings)
    async with (
        suite.run_gateway_alone(settings) if gateway_only else suite.run_suite(settings) as address,
        open_channel(address) as channel,
    ):
        yield channel
