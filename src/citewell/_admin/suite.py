"""Starts one server, or all seven in this process. The only code that knows where each is implemented."""

import importlib
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from pydantic import SecretStr

from citewell._server.auth.service_key import new_service_key
from citewell._server.rpc.serving import check_address, serve
from citewell._server.settings import GATEWAY, SERVICES, Settings


def private_settings() -> Settings:
    """For a suite that serves one program: it takes up no run that it is not asked to watch, and drains no callers."""
    return Settings.load(resume_runs="watched", stop_grace_s=0)


@asynccontextmanager
async def run_server(name: str, address: str, settings: Settings) -> AsyncIterator[str]:
    """Runs one of the seven and yields its address. Each has a `server.open_service` that yields its bindings."""
    check_address(address, settings, internal=name != GATEWAY)
    package = "citewell.gateway" if name == GATEWAY else f"citewell.services.{name}"
    async with (
        importlib.import_module(f"{package}.server").open_service(settings) as bindings,
        serve(bindings, address, settings, trust_tenant=name != GATEWAY) as bound,
    ):
        yield bound


@asynccontextmanager
async def run_suite(settings: Settings, gateway_address: str | None = None) -> AsyncIterator[str]:
    """Runs all seven and yields the gateway's address, which is private to this user unless one is given."""
    if gateway_address:
        check_address(gateway_address, settings)
    async with (
        run_services(settings) as wired,
        run_server(GATEWAY, gateway_address, wired) if gateway_address else run_private_gateway(wired) as address,
    ):
        yield address


@asynccontextmanager
async def run_services(settings: Settings, names: Sequence[str] = SERVICES) -> AsyncIterator[Settings]:
    """Runs the six services, private to this user, and yields settings by which a gateway finds them."""
    settings = settings.model_copy(update={"service_key": SecretStr(new_service_key())})
    async with AsyncExitStack() as stack:
        sockets = stack.enter_context(_folder_for_sockets())
        addresses = {
            f"{name}_address": await stack.enter_async_context(run_server(name, _private(sockets, name), settings))
            for name in names
        }
        yield settings.model_copy(update=addresses)


@asynccontextmanager
async def run_gateway_with_http(
    address: str, http_address: str, settings: Settings, *, or_any_port: bool = False
) -> AsyncIterator[tuple[str, str]]:
    """Yields the gateway's gRPC address and its URL. Both stop taking calls together, and drain side by side."""
    check_address(address, settings)
    open_http = importlib.import_module("citewell.gateway.api.http.server").open_http
    open_service = importlib.import_module("citewell.gateway.server").open_service
    with _folder_for_sockets() as sockets:
        side_door = f"unix:{sockets}/side"
        async with (
            open_service(settings) as bindings,
            open_http(http_address, side_door, settings, or_any_port=or_any_port) as http,
            serve(bindings, address, settings, trust_tenant=False, side_door=side_door) as bound,
        ):
            with http.accepting():
                yield bound, http.url


@asynccontextmanager
async def run_private_gateway(settings: Settings) -> AsyncIterator[str]:
    """Runs a gateway that only this user can reach, in front of the services that the settings name."""
    with _folder_for_sockets() as sockets:
        async with run_server(GATEWAY, _private(sockets, GATEWAY), settings) as address:
            yield address


def _folder_for_sockets() -> tempfile.TemporaryDirectory[str]:
    """A command's own gateway asks for no key, so it needs a private socket whatever the temporary folder is called."""
    usable = sys.platform == "win32" or _holds_sockets(f"{tempfile.gettempdir()}/citewell-12345678/confidence")
    return tempfile.TemporaryDirectory(prefix="citewell-", dir=None if usable else "/tmp")


def _private(folder: str, name: str) -> str:
    """A socket in a folder of this user's keeps the machine's other users out, which loopback does not."""
    path = f"{folder}/{name}"
    return f"unix:{path}" if _holds_sockets(path) else "127.0.0.1:0"


def _holds_sockets(path: str) -> bool:
    return sys.platform != "win32" and len(path) < 100 and path.isascii() and not set(path) & set(" %?#")
