import asyncio
import shutil
import subprocess
import sys
import threading
from contextlib import asynccontextmanager

import pytest

from tests.setup.helpers import ANSWER, QUESTION, ROOT, run, tool
from tests.support.scripted_model import Fault, Hang, ScriptedModel
from tests.support.suite import Server, free_address, gateway_at

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

DEBIAN_LIBRARIES = "/usr/share/gocode"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    go = tool("go")
    for plugin in ("protoc-gen-go", "protoc-gen-go-grpc"):
        tool(plugin)
    gopath = tmp_path_factory.mktemp("go")
    source = shutil.copytree(ROOT / "examples/go", gopath / "src/citewell", ignore=shutil.ignore_patterns("gen"))
    assert run(tool("gofmt"), "-l", source) == ""
    variables = {"GO111MODULE": "off", "GOPATH": f"{gopath}:{DEBIAN_LIBRARIES}", "CGO_ENABLED": "0", "cwd": source}
    run(go, "generate", PROTOS=str(ROOT / "protos"), PROTOC=f"{sys.executable} -m grpc_tools.protoc", **variables)
    run(go, "vet", **variables)
    run(go, "build", "-o", gopath / "client", **variables)
    return gopath / "client"


@pytest.fixture
def client(program):
    @asynccontextmanager
    async def client(address, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = await asyncio.create_subprocess_exec(program, "-server", address, *words, **pipes)
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()

    return client


async def finish(process):
    report, progress = await process.communicate()
    return process.returncode, report.decode(), progress.decode()


async def run_id_of(process):
    word, run_id = (await process.stderr.readline()).decode().split(maxsplit=1)
    assert word == "run", run_id
    return run_id.strip()


async def upload(server, docs):
    async with gateway_at(await server.started()) as gateway:
        return await gateway.upload(docs)


async def test_it_runs_checks_the_citations_and_watches_the_same_report_again(client, docs):
    with Server() as server:
        async with client(server.address, "-kb", await upload(server, docs), "run", QUESTION) as process:
            run_id = await run_id_of(process)
            code, report, progress = await finish(process)
        async with gateway_at(server.address) as gateway:
            stored = (await gateway.get(run_id)).report

        assert (code, report) == (0, stored.markdown) and ANSWER in report
        assert stored.citations and f"checked {len(stored.citations)} citations" in progress
        async with client(server.address, "watch", run_id) as process:
            assert (await finish(process))[:2] == (0, report)


async def test_it_cancels_a_run_that_another_client_follows(client, docs):
    with ScriptedModel(Hang()) as model, Server(**model.env) as server:
        async with client(server.address, "-kb", await upload(server, docs), "run", QUESTION) as following:
            run_id = await run_id_of(following)
            for _ in range(2):
                async with client(server.address, "cancel", run_id) as process:
                    assert await finish(process) == (0, "RUN_STATE_CANCELLED\n", "")
            code, _, progress = await finish(following)
    assert code == 1 and "RUN_STATE_CANCELLED" in progress


async def test_it_reconnects_to_a_gateway_that_was_killed_and_misses_nothing(client, docs):
    restarted, address = threading.Event(), free_address()
    with (
        ScriptedModel(lambda _: Fault(503) if restarted.is_set() else Hang()) as model,
        Server("all", address, **model.env) as first,
    ):
        async with client(address, "-kb", await upload(first, docs), "run", QUESTION) as process:
            run_id = await run_id_of(process)
            first.kill()
            restarted.set()
            with Server("all", address, **model.env):
                code, report, progress = await finish(process)
                async with gateway_at(address) as gateway:
                    replay = await gateway.watch(run_id)

    assert (code, report) == (0, replay.run.report.markdown) and "reconnecting" in progress
    shown = [line for line in progress.splitlines() if line.startswith("#")]
    assert shown == [f"#{event.sequence} {event.text}" for event in replay.events[1:] if not event.HasField("answer")]
