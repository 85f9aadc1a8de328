"""Runs the readers in worker processes, so that a file which hangs or crashes its parser costs only itself."""

import asyncio
import contextlib
import os
import pickle
import struct
import sys
from typing import Any, Self

from citewell import v1 as pb
from citewell.errors import one_line
from citewell.files.formats import MAX_FILE_BYTES

from ..documents import Reading
from .errors import UnreadableFile, too_large

LENGTH = struct.Struct("!Q")
_MOST_WORKERS = 4
_TIMEOUT_S = 120.0
_IDLE_S = 30.0
# A worker keeps the memory that a large file made it take, so it is replaced after one.
_LARGE_BYTES = 4 * 2**20
# A fresh interpreter that imports what this one does, and never the caller's __main__.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.worker import main; main()"


class ParserPool:
    """Workers start when they are first needed and stop when they have been idle for a while."""

    def __init__(self, *, workers: int | None = None, timeout_s: float = _TIMEOUT_S) -> None:
        self.size = workers or min(_cores(), _MOST_WORKERS)
        self._timeout_s = timeout_s
        self._slots = asyncio.Semaphore(self.size)
        self._idle: dict[asyncio.subprocess.Process, asyncio.TimerHandle] = {}
        self._running: set[asyncio.subprocess.Process] = set()
        self._stopping: set[asyncio.Task[object]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for worker in list(self._running):
            self._stop(worker)
        await asyncio.gather(*self._stopping)

    async def read(self, name: str, data: bytes, *, content_type: str = "", url: str = "") -> Reading:
        """Reads one file. `url` makes a page's links absolute. Raises UnreadableFile, whose message has the name."""
        reading: Reading = await self._read(name or url, data, content_type, url, as_structure=False)
        return reading

    async def read_structure(self, name: str, data: bytes) -> pb.ReadStructureResponse:
        """Reads one file for a template."""
        return pb.ReadStructureResponse.FromString(await self._read(name, data, "", "", as_structure=True))

    async def _read(self, name: str, data: bytes, content_type: str, url: str, *, as_structure: bool) -> Any:
        try:
            if len(data) > MAX_FILE_BYTES:
                raise too_large()
            async with self._slots:
                reply = await self._ask(pickle.dumps((name, data, content_type, url, as_structure, self._timeout_s)))
            result = await asyncio.to_thread(pickle.loads, reply) if len(reply) > 2**20 else pickle.loads(reply)
            if isinstance(result, tuple):
                raise UnreadableFile(result[1], reason=result[0])
        except UnreadableFile as error:
            raise UnreadableFile(f"{one_line(name, 200)}: {error.message}", reason=error.reason) from None
        return result

    async def _ask(self, request: bytes) -> bytes:
        worker = await self._take()
        assert worker.stdin and worker.stdout
        reusable = False
        try:
            async with asyncio.timeout(self._timeout_s):
                worker.stdin.writelines([LENGTH.pack(len(request)), request])
                await worker.stdin.drain()
                (length,) = LENGTH.unpack(await worker.stdout.readexactly(LENGTH.size))
                reply = await worker.stdout.readexactly(length)
            reusable = max(len(request), length) < _LARGE_BYTES
            return reply
        except TimeoutError:
            raise UnreadableFile(f"reading took over {self._timeout_s:g} s", reason="PARSER_TIMEOUT") from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise UnreadableFile("the parser crashed on this file", reason="PARSER_CRASHED") from None
        finally:
            if reusable:
                self._idle[worker] = asyncio.get_running_loop().call_later(_IDLE_S, self._stop, worker)
            else:
                self._stop(worker)

    async def _take(self) -> asyncio.subprocess.Process:
        while self._idle:
            worker, retirement = self._idle.popitem()
            retirement.cancel()
            if worker.returncode is None:
                return worker
            self._stop(worker)
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", _START, *map(str, sys.path)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env={name: value for name, value in os.environ.items() if not name.startswith("CITEWELL_")},
            limit=2**20,
            # Ctrl-C is for the parent, which then stops its workers.
            start_new_session=True,
        )
        self._running.add(worker)
        return worker

    def _stop(self, worker: asyncio.subprocess.Process) -> None:
        if retirement := self._idle.pop(worker, None):
            retirement.cancel()
        if worker in self._running:
            self._running.remove(worker)
            with contextlib.suppress(ProcessLookupError):
                worker.kill()
            task = asyncio.create_task(_reap(worker))
            self._stopping.add(task)
            task.add_done_callback(self._stopping.discard)


async def _reap(worker: asyncio.subprocess.Process) -> object:
    # Until its pipes are empty, asyncio does not count a process as ended.
    if worker.stdout:
        with contextlib.suppress(RuntimeError):  # A read that is still under way empties them itself.
            await worker.stdout.read()
    return await worker.wait()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
