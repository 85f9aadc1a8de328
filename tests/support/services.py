"""Runs one service alone, for tests that call it over gRPC."""

from contextlib import asynccontextmanager

from citewell import v1 as pb
from citewell._admin.suite import run_server
from citewell._server.auth.tls import open_service_channel
from citewell._server.settings import Settings


@asynccontextmanager
async def service(name):
    async with (
        run_server(name, "127.0.0.1:0", Settings.load(stop_grace_s=0)) as address,
        open_service_channel(address, Settings.load()) as channel,
    ):
        yield getattr(pb, f"{name.title()}ServiceStub")(channel)
