"""Starts a server apart from the user's own settings, and reads what a process has cost. Linux only."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.demo import process_tree
from tests.support.suite import Server


@contextmanager
def server_alone(name: str, **variables: str) -> Iterator[Server]:
    """With an empty home, and with no search provider or local model unless the variables give one."""
    for variable in [variable for variable in os.environ if variable.startswith(("CITEWELL_", "OTEL_"))]:
        del os.environ[variable]
    off = {"CITEWELL_HTTP_ADDRESS": "off", "CITEWELL_LOCAL_MODELS": "off", "CITEWELL_SEARCH_PROVIDERS": "none"}
    with (
        tempfile.TemporaryDirectory(prefix="citewell-", ignore_cleanup_errors=True) as home,
        Server(name, CITEWELL_HOME=home, **off | variables) as server,
    ):
        yield server


def cpu_seconds(pid: int) -> float:
    """Of a process and all its descendants, living or not."""
    ticks = 0
    for member in process_tree(pid):
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{member}/stat").read_bytes().rpartition(b")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def peak_memory_mb(pid: int) -> float:
    """The sum of the peaks of a process and its living descendants."""
    kilobytes = 0
    for member in process_tree(pid):
        with suppress(OSError):
            kilobytes += sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{member}/status").read_text())))
    return kilobytes * 1024 / 1e6
