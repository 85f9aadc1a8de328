import asyncio
import subprocess
import sys

from citewell.serving import serve
from citewell.settings import Settings


async def probe(address):
    command = [sys.executable, "-m", "citewell.probe", address]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    return done.returncode, done.stderr


async def test_the_probe_passes_only_while_the_server_serves(tmp_path_factory):
    async with serve([], f"unix:{tmp_path_factory.mktemp('probe')}/socket", Settings.load()) as address:
        assert await probe(address) == (0, "")
    assert await probe(address) == (1, f"{address} does not answer: UNAVAILABLE\n")
