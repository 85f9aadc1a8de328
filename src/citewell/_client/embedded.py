"""Runs the suite for one client, in a child process that ends with its parent.

In the caller's own process the suite would take over logging, the event loop's threads and the one DBOS there can be,
and a notebook's interrupt would reach it.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

from citewell import errors

_STOP_TIMEOUT_S = 20
_POLL_S = 0.02


class EmbeddedSuite:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._address = ""

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def address(self) -> str:
        """Starts the suite unless it is running."""
        if not (self._address and self.is_running):
            await self.stop()
            try:
                self._address = await self._start()
            except BaseException:
                await self.stop()
                raise
        return self._address

    async def stop(self) -> None:
        process, self._process, self._address = self._process, None, ""
        if process is None:
            return
        assert process.stdin and process.stdout
        # Closing alone would not do where a fork of this process holds the pipe too.
        with suppress(OSError), process.stdin:
            process.stdin.write(b"\n")
        # No thread waits for it, because none can be started once the interpreter is exiting.
        give_up = time.monotonic() + _STOP_TIMEOUT_S
        while process.poll() is None:
            if time.monotonic() > give_up:
                process.kill()
            await asyncio.sleep(_POLL_S)
        process.stdout.close()

    async def _start(self) -> str:
        # -P keeps the files of the current folder from standing in for modules.
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "citewell._client.embedded_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"GRPC_VERBOSITY": "NONE", **os.environ},
            start_new_session=True,
        )
        assert process.stdout
        line = await asyncio.to_thread(process.stdout.readline)
        if not line:
            raise errors.Unavailable("The embedded suite ended as it started; `citewell serve` shows why.")
        told = json.loads(line)
        if "address" not in told:
            raise getattr(errors, told["kind"], errors.CitewellError)(told["message"], reason=told["reason"])
        return str(told["address"])
