"""SIGTERM stops a command, but not its runs: whoever sends it wants the process gone, not the work."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from citewell._cli.failures import Interrupted, Terminated
from citewell._cli.output import command_line


@dataclass
class _Sigterm:
    received: bool = False
    # The ids of the runs that were being followed when it came.
    kept_runs: list[str] = field(default_factory=list)


sigterm = _Sigterm()


@contextmanager
def stopping_on_sigterm(server: str) -> Iterator[None]:
    """The signal cancels the present task, so that all it opened is closed. A second one ends the process at once."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None

    def stop() -> None:
        sigterm.received = True
        loop.remove_signal_handler(signal.SIGTERM)
        task.cancel()

    # Neither Windows nor a second thread can handle signals this way.
    with suppress(RuntimeError):
        loop.add_signal_handler(signal.SIGTERM, stop)
    try:
        yield
    except (asyncio.CancelledError, Interrupted):
        if sigterm.received:
            raise Terminated(f"Stopped by SIGTERM.{_way_on(server)}") from None
        raise
    finally:
        with suppress(RuntimeError):
            loop.remove_signal_handler(signal.SIGTERM)


def _way_on(server: str) -> str:
    match sigterm.kept_runs:
        case []:
            return ""
        case [run_id]:
            return f" The run is kept: `{command_line(server, 'runs', 'watch', run_id)}` picks it up."
        case runs:
            listing = command_line(server, "runs", "list")
            return f" {len(runs)} runs are kept: `{listing}` names them for `citewell runs watch`."
