"""Starts the suite for end-to-end tests: in this process, or as one or seven real ones.

Settings come from the environment, so set variables with `monkeypatch.setenv` first, or pass them to a process.
A process can run one gateway at a time, because DBOS is a singleton.
"""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from citewell import v1 as pb
from citewell._admin.suite import run_suite
from citewell._server.auth.client import Remote
from citewell._server.settings import GATEWAY, SERVICES, Settings
from tests.support.parsers import sharing_parsers

COMMAND = (sys.executable, "-m", "citewell")
_START_TIMEOUT_S = 90


@dataclass
class Result:
    """A run that has ended, and its stream."""

    run: pb.ResearchRun
    events: list[pb.Event]

    @property
    def streamed_text(self) -> str:
        return "".join(event.text for event in self.of_kind(pb.EVENT_KIND_ANSWER))

    def of_kind(self, kind) -> list[pb.Event]:
        return [event for event in self.events if event.kind == kind]


class Gateway:
    """A client of a gateway. `stub` has the plain RPCs."""

    def __init__(self, address: str, channel) -> None:
        self.address = address
        self.channel = channel
        self.stub = pb.ResearchServiceStub(channel)

    async def upload(self, path: Path) -> str:
        """Uploads a file or a folder as `--docs` does, and returns its knowledge base's name."""
        from citewell._client.uploads.upload import sync_documents

        return await sync_documents(self.channel, path)

    async def ask(self, question: str, *, docs: Path | None = None, **fields) -> Result:
        """Runs a question to its end. `fields` are those of RunRequest."""
        request = pb.RunRequest(question=question, **fields)
        if docs is not None:
            request.scope.knowledge_bases.append(await self.upload(docs))
        return await self._result(self.stub.Run(request))

    async def watch(self, run_id: str, after_sequence: int = 0) -> Result:
        return await self._result(self.stub.Watch(pb.WatchRequest(run_id=run_id, after_sequence=after_sequence)))

    async def get(self, run_id: str) -> pb.ResearchRun:
        return (await self.stub.GetRun(pb.GetRunRequest(run_id=run_id))).run

    async def snapshot(self, source_id: str) -> str:
        return (await self.stub.GetSource(pb.GetSourceRequest(source_id=source_id))).text

    async def _result(self, stream: AsyncIterable) -> Result:
        events = [response.event async for response in stream]
        return Result(await self.get(events[0].run_id), events)


@asynccontextmanager
async def gateway_at(address: str, api_key: str = "") -> AsyncIterator[Gateway]:
    async with Remote(address, api_key=api_key).channel() as channel:
        yield Gateway(address, channel)


@asynccontextmanager
async def suite_in_process(api_key: str = "", **settings) -> AsyncIterator[Gateway]:
    """All seven on this event loop, with the gateway on a free loopback port."""
    async with (
        sharing_parsers(),
        run_suite(Settings.load(**{"stop_grace_s": 1, **settings}), "127.0.0.1:0") as address,
        gateway_at(address, api_key) as gateway,
    ):
        yield gateway


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def environment(**variables: str) -> dict[str, str]:
    """The environment of a child process. It may keep bytecode, without which each start takes seconds."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return inherited | variables


class Server:
    """A real `citewell serve NAME`. It starts at once; `address` waits until it listens."""

    def __init__(self, name: str = "all", address: str = "127.0.0.1:0", **variables: str) -> None:
        # A server that is killed cannot remove its sockets, so they go in a folder of ours.
        self._scratch = tempfile.TemporaryDirectory(prefix="citewell-", ignore_cleanup_errors=True)
        self._log = (Path(self._scratch.name) / "log").open("wb")
        self.process = subprocess.Popen(
            [*COMMAND, "serve", name, "--grpc", address],
            env=environment(**{"TMPDIR": self._scratch.name, **variables}),
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )

    @property
    def output(self) -> str:
        return Path(self._log.name).read_text()

    @property
    def address(self) -> str:
        give_up = time.monotonic() + _START_TIMEOUT_S
        while not (line := re.search(r'listening on ([^\s"]+)["\n]', self.output)):
            assert self.process.poll() is None and time.monotonic() < give_up, f"No server started:\n{self.output}"
            time.sleep(0.005)
        return line[1]

    async def started(self) -> str:
        """`address`, for a test whose event loop must keep serving meanwhile."""
        return await asyncio.to_thread(lambda: self.address)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_error) -> None:
        self.kill()
        self._log.close()
        self._scratch.cleanup()


@contextmanager
def seven_servers(**variables: str) -> Iterator[dict[str, Server]]:
    """Each of the seven in a process of its own, all listening, by name."""
    addresses = {name: free_address() for name in (*SERVICES, GATEWAY)}
    wiring = {f"CITEWELL_{name.upper()}_ADDRESS": address for name, address in addresses.items()}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(Server(name, at, **wiring, **variables)) for name, at in addresses.items()}
        assert {name: server.address for name, server in servers.items()} == addresses
        yield servers


async def start_command(*words: str | bytes | Path, **variables: str) -> asyncio.subprocess.Process:
    """A real `citewell` command with both outputs piped."""
    return await asyncio.create_subprocess_exec(
        *COMMAND,
        *words,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


async def run_command(*words: str | bytes | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs a real `citewell` command to its end, while this event loop keeps serving."""
    process = await start_command(*words, **variables)
    try:
        stdout, stderr = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    return subprocess.CompletedProcess(words, await process.wait(), stdout.decode(), stderr.decode())
