"""Reaches a gateway: a running one, or the suite started inside this process."""

import argparse
import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from citewell.access.client import Remote
from citewell.calls import open_channel
from citewell.cli import terminal
from citewell.cli.termination import stopping_on_sigterm
from citewell.errors import Unavailable
from citewell.telemetry import tracing

_CONNECT_TIMEOUT_S = 3


def add_server_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--server",
        metavar="HOST:PORT",
        default=os.environ.get("CITEWELL_SERVER", ""),
        help="a running gateway; grpcs://HOST:PORT for TLS "
        "(default: CITEWELL_SERVER, or else the suite runs inside this command)",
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
    remote = Remote.parse(address)
    async with remote.channel() as channel:
        await _require_answer(channel, remote)
        yield channel


async def _require_answer(channel: grpc.aio.Channel, remote: Remote) -> None:
    """A server that is just starting is waited for. Only a call that does not wait is told what went wrong."""
    try:
        await asyncio.wait_for(channel.channel_ready(), _CONNECT_TIMEOUT_S)
    except TimeoutError:
        check: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary("/grpc.health.v1.Health/Check")
        try:
            await check(b"", timeout=1)
        except grpc.aio.AioRpcError as failure:
            raise Unavailable(remote.why_unreachable(failure.details() or "")) from None


@asynccontextmanager
async def _embedded(gateway_only: bool) -> AsyncIterator[grpc.aio.Channel]:
    from citewell import logs, suite
    from citewell.settings import Settings

    # A command lives for seconds: it takes up no run that it was not asked to watch, and has no callers to drain.
    settings = Settings.load(resume_runs="watched", stop_grace_s=0).unguarded()
    logs.log_to_file(settings)
    with tracing.exporting():
        async with (
            suite.run_gateway_alone(settings) if gateway_only else suite.run_suite(settings) as address,
            open_channel(address) as channel,
        ):
            yield channel
