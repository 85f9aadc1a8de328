"""The embedded suite's process. It tells its address or its error in a line of JSON, and serves until it is told."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack, suppress

from citewell._admin import suite
from citewell._server import logs, tuning
from citewell._server.telemetry import tracing
from citewell.errors import CitewellError, FailedPrecondition


async def _serve(parent: int) -> None:
    def tell(**fields: str) -> None:
        with suppress(BrokenPipeError):
            os.write(parent, json.dumps(fields).encode() + b"\n")

    async with AsyncExitStack() as stack:
        try:
            # With no grace, gRPC would print the abrupt goodbye in the caller's terminal.
            settings = suite.private_settings().unguarded().model_copy(update={"stop_grace_s": 1})
            logs.log_to_file(settings)
            stack.enter_context(tracing.exporting())
            with tuning.starting():
                tell(address=await stack.enter_async_context(suite.run_suite(settings)))
        except (CitewellError, OSError) as cause:
            error = cause if isinstance(cause, CitewellError) else FailedPrecondition(str(cause))
            tell(kind=type(error).__name__, message=error.message, reason=error.reason)
            return
        await asyncio.to_thread(sys.stdin.buffer.readline)


if __name__ == "__main__":
    # What a library prints must not pass for the line.
    _parent = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    tuning.tune_process()
    asyncio.run(_serve(_parent))
