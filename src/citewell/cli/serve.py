"""`citewell serve`: runs the gateway, one service, or all seven, until SIGTERM or Ctrl-C."""

import argparse
import asyncio
import logging
import signal
from contextlib import AsyncExitStack

from citewell import logs, suite
from citewell.cli import terminal
from citewell.errors import InvalidArgument
from citewell.rpc.serving import check_address
from citewell.settings import GATEWAY, SERVICES, Settings
from citewell.telemetry import tracing

logger = logging.getLogger(__name__)

_ALL, _OFF = "all", "off"
_USUAL_HTTP_ADDRESS = "127.0.0.1:8051"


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
    parser.add_argument(
        "--http",
        metavar="HOST:PORT",
        type=terminal.text_argument,
        help=f"where the gateway serves its web page and HTTP routes, or '{_OFF}' "
        f"(default: CITEWELL_HTTP_ADDRESS; for all, {_USUAL_HTTP_ADDRESS} or else a free port)",
    )


def run(arguments: argparse.Namespace) -> int:
    settings = Settings.load()
    logs.log_to_stderr(settings)
    name = arguments.name
    if name in SERVICES and arguments.http:
        raise InvalidArgument(f"Only the gateway serves HTTP; {name} does not.")
    address = arguments.grpc or settings.address_of(GATEWAY if name == _ALL else name)
    check_address(address, settings, internal=name in SERVICES)
    asyncio.run(_serve(name, address, _OFF if name in SERVICES else arguments.http or settings.http_address, settings))
    return 0


async def _serve(name: str, address: str, http: str, settings: Settings) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    # Whoever keeps gRPC to a private socket would not want a port opened unasked.
    by_default = not http and name == _ALL and not address.startswith("unix:")
    tell, started = logger.info if settings.log_format == "json" else terminal.tell, asyncio.Event()
    async with AsyncExitStack() as stack:
        stack.enter_context(tracing.exporting())
        if settings.metrics_address:
            from citewell.telemetry.endpoint import serving_metrics

            metrics = serving_metrics(settings.metrics_address, lambda: started.is_set() and not stop.is_set())
            tell(f"citewell {name}: metrics and health at http://{stack.enter_context(metrics)}")
        if name == _ALL:
            settings = await stack.enter_async_context(suite.run_services(settings))
        if by_default or http.lower() not in ("", _OFF):
            gateway = suite.run_gateway_with_http(
                address, http or _USUAL_HTTP_ADDRESS, settings, or_any_port=by_default
            )
            bound, url = await stack.enter_async_context(gateway)
            tell(f"citewell {name}: web page and HTTP routes at {url}")
        else:
            server = suite.run_server(GATEWAY if name == _ALL else name, address, settings)
            bound = await stack.enter_async_context(server)
        started.set()
        tell(f"citewell {name}: listening on {bound}")
        await stop.wait()
        tell(f"citewell {name}: stopping")
