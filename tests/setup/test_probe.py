import asyncio
import subprocess
import sys

from citewell._server.rpc.serving import serve
from citewell._server.settings import Settings
from citewell._server.telemetry.endpoint import serving_metrics


async def probe(address):
    command = [sys.executable, "-m", "citewell.probe", address]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    return done.returncode, done.stderr


async def test_the_probe_passes_only_while_the_server_serves(tmp_path_factory):
    async with serve([], f"unix:{tmp_path_factory.mktemp('probe')}/socket", Settings.load()) as address:
        assert await probe(address) == (0, "")
    assert await probe(address) == (1, f"{address} does not answer: UNAVAILABLE\n")


async def test_the_probe_also_takes_the_url_of_a_plain_probe():
    ready = asyncio.Event()
    with serving_metrics("127.0.0.1:0", ready.is_set) as address:
        url = f"http://{address}/readyz"
        assert await probe(url) == (1, f"{url} is not serving: Service Unavailable\n")
        ready.set()
        assert await probe(url) == (0, "")
