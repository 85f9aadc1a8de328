import asyncio
import fcntl
import json
import os
import subprocess
from contextlib import asynccontextmanager

import pytest

from tests.languages.builds import BUILDERS, copy_of_repository
from tests.setup.conftest import docs  # noqa: F401
from tests.support.suite import environment


class Client:
    def __init__(self, command):
        self._command = command

    @asynccontextmanager
    async def start(self, address, *words, **variables):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = (*self._command, "--server", address, *words)
        process = await asyncio.create_subprocess_exec(*command, env=environment(**variables), **pipes)
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()

    async def call(self, address, *words, **variables):
        async with self.start(address, *words, **variables) as process:
            return await self.finish(process)

    @staticmethod
    async def finish(process):
        """The exit code, the report and the progress not yet read."""
        report, progress = await process.communicate()
        return process.returncode, report.decode(), progress.decode()


@pytest.fixture(scope="session", params=BUILDERS)
def client(request, tmp_path_factory):
    """Each example is built once, however many processes share the tests."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"example-{request.param}"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (built := folder / "command.json").exists():
            command = BUILDERS[request.param](copy_of_repository(tmp_path_factory.mktemp(request.param)))
            built.write_text(json.dumps(list(map(str, command))))
    return Client(json.loads(built.read_text()))
