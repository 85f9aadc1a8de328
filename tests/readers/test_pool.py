import asyncio
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from citewell._cli import main
from citewell._server.file_formats import MAX_FILE_BYTES
from citewell._text.file_errors import UnreadableFile
from citewell.services.search.readers.pool import ParserPool

# No __main__ guard, as in a notebook. A stopped worker stands for one that is stuck in a parser.
PARENT = """
import asyncio, signal
from citewell.services.search.readers.pool import ParserPool
async def main():
    async with ParserPool() as pool:
        await pool.read("a.txt", b"Text.")
        (worker,) = pool._running
        worker.send_signal(signal.SIGSTOP)
        print(worker.pid, flush=True)
        await asyncio.sleep(100)
asyncio.run(main())
"""


@pytest.mark.parametrize("fault", ["PARSER_TIMEOUT", "PARSER_CRASHED", "cancel"])
@pytest.mark.slow
async def test_a_stuck_or_dead_worker_costs_only_its_file(fault):
    async with ParserPool(workers=1) as pool:
        await pool.read("first.txt", b"First.")
        (worker,) = pool._running
        worker.send_signal(signal.SIGSTOP)
        usual, pool._timeout_s = pool._timeout_s, 0.1 if fault == "PARSER_TIMEOUT" else 60
        reading = asyncio.create_task(pool.read("bad.txt", b"Never read. " * 100_000))
        await asyncio.sleep(0.01)
        pool._timeout_s = usual
        if fault == "cancel":
            reading.cancel()
        else:
            if fault == "PARSER_CRASHED":
                worker.kill()
            with pytest.raises(UnreadableFile, match=r"^bad\.txt: ") as caught:
                await reading
            assert caught.value.reason == fault
        assert (await pool.read("next.txt", b"Next.")).documents[0].text == "Next."
    assert worker.returncode is not None


@pytest.mark.slow
async def test_a_stuck_worker_is_joined_by_another_but_not_past_the_limit():
    async with ParserPool(workers=2) as pool:
        pool.warm_up()
        await pool._warming
        (first,) = pool._running
        first.send_signal(signal.SIGSTOP)
        stuck = asyncio.create_task(pool.read("stuck.txt", b"Stuck."))
        await asyncio.sleep(0)
        readings = await asyncio.gather(*(pool.read("a.txt", b"%d" % number) for number in range(5)))
        assert [reading.documents[0].text for reading in readings] == list("01234")
        assert len(pool._running) == 2 and not stuck.done()
        first.send_signal(signal.SIGCONT)
        assert (await stuck).documents[0].text == "Stuck."


async def test_a_worker_that_keeps_up_stays_alone(monkeypatch):
    monkeypatch.setattr("citewell.services.search.readers.pool._QUEUE_S", 600)
    async with ParserPool(workers=4) as pool:
        await asyncio.gather(*(pool.read("a.txt", b"Text.") for _ in range(8)))
        assert len(pool._running) == 1


def test_a_worker_loads_neither_grpc_nor_asyncio():
    code = "import sys, citewell.services.search.readers.worker; print({'grpc', 'asyncio'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_an_oversized_file_is_refused_without_a_worker():
    async with ParserPool() as pool:
        with pytest.raises(UnreadableFile, match="50 MB"):
            await pool.read("a.txt", bytes(MAX_FILE_BYTES + 1))
        assert not pool._running


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_die_with_their_parent():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        status = Path(f"/proc/{int(parent.stdout.readline())}/status")
        parent.kill()
    deadline = time.monotonic() + 20
    with pytest.raises((FileNotFoundError, ProcessLookupError)):
        while time.monotonic() < deadline:
            if "zombie" in status.read_text():
                raise ProcessLookupError
            time.sleep(0.05)


def test_the_read_command_prints_only_the_text(tmp_path, capsys):
    (tmp_path / "a.html").write_text("<nav>Menu</nav><h1>Hi</h1><p>Text.</p>")
    (tmp_path / "b.pdf").write_text("Not one.")
    assert [main(["read", str(tmp_path / name)]) for name in ("a.html", "b.pdf", "missing.md")] == [0, 1, 2]
    out, errors = capsys.readouterr()
    assert out == "# Hi\n\nText.\n"
    assert len(errors.splitlines()) == 2 and "b.pdf: the file is damaged" in errors
