"""`citewell serve`: runs the gateway, one service, or all seven, until SIGTERM or Ctrl-C."""

import argparse
import asyncio
import signal

from citewell import logs, suite
from citewell.cli import terminal
from citewell.settings import GATEWAY, SERVICES, Settings

_ALL = "all"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = (_ALL, GATEWAY, *SERVICES)
    parser.add_argument(
        "name", nargs="?", default=_ALL, type=str.lower, choices=names, metavar="NAME", help=", ".join(names)
    )
    parser.add_argument(
        "--grpc",
        metavar="HOST:PORT",
        type=terminal.text_argument,
        help="where to listen; port 0 picks a free one (default: CITEWELL_<NAME>_ADDRESS; the gateway's for all)",
    )


def run(arguments: argparse.Namespace) -> int:
    settings = Settings.load()
    logs.log_to_stderr(settings)
    asyncio.run(_serve(arguments.name, arguments.grpc, settings))
    return 0


async def _serve(name: str, address: str | None, settings: Settings) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    address = address or settings.address_of(GATEWAY if name == _ALL else name)
    async with (
        suite.run_suite(settings, address) if name == _ALL else suite.run_server(name, address, settings) as bound
    ):
        terminal.tell(f"citewell {name}: listening on {bound}")
        await stop.wait()
        terminal.tell(f"citewell {name}: stopping")
