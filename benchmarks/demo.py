"""Times the demo on an empty index and on a full one, with the peak memory of all its processes. Linux only.

Memory is sampled. RSS counts a page once for each process that maps it; PSS shares it out among them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

DEMO = Path(__file__).resolve().parent.parent / "scripts" / "demo.py"
SAMPLE_EVERY_S = 0.1
TARGET_S = {"cold": 30, "warm": 5}
TARGET_MB = 500


@dataclass
class Measurement:
    seconds: float = 0
    cpu_seconds: float = 0
    rss_mb: float = 0
    pss_mb: float = 0


def process_tree(root: int) -> list[int]:
    children: defaultdict[int, list[int]] = defaultdict(list)
    for pid in filter(str.isdigit, (entry.name for entry in os.scandir("/proc"))):
        with suppress(OSError):
            parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(pid))
    tree = [root]
    for member in tree:
        tree.extend(children[member])
    return tree


def memory_mb(root: int) -> tuple[float, float]:
    """RSS and PSS of a process and its descendants."""
    totals = {"Rss:": 0.0, "Pss:": 0.0}
    for pid in process_tree(root):
        with suppress(OSError):
            for name, amount, *_ in map(str.split, Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()):
                if name in totals:
                    totals[name] += int(amount) * 1024 / 1e6
    return totals["Rss:"], totals["Pss:"]


def measure(state: str, flags: list[str]) -> Measurement:
    # No model, and bytecode is kept as it is for a user.
    dropped = ("CITEWELL_", "PYTHONDONTWRITEBYTECODE", "QUESTION")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    command = [sys.executable, str(DEMO), "--state", state, "--json", *flags]
    result, started, before = Measurement(), time.monotonic(), os.times()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while True:
            rss, pss = memory_mb(process.pid)
            result.rss_mb, result.pss_mb = max(result.rss_mb, rss), max(result.pss_mb, pss)
            with suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=SAMPLE_EVERY_S)
                break
    result.seconds, after = time.monotonic() - started, os.times()
    result.cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    if process.returncode or not json.loads(output)["report"]["answered"]:
        sys.exit(f"The demo gave no answer:\n{errors.decode()}")
    return result


def summary(name: str, runs: list[Measurement]) -> str:
    seconds, rss = [run.seconds for run in runs], max(run.rss_mb for run in runs)
    met = statistics.median(seconds) <= TARGET_S[name] and rss < TARGET_MB
    return (
        f"{name}: median {statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f}, "
        f"{len(runs)} runs), CPU {statistics.median(run.cpu_seconds for run in runs):.1f} s, "
        f"peak RSS {rss:.0f} MB, PSS {max(run.pss_mb for run in runs):.0f} MB; "
        f"target {TARGET_S[name]} s and {TARGET_MB} MB: {'met' if met else 'MISSED'}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--docstrings", action="store_true", help="measure the demo of a machine without the manual")
    arguments = parser.parse_args()
    if not Path("/proc/self/smaps_rollup").exists():
        sys.exit("This benchmark needs Linux's /proc to find the demo's processes.")
    results: dict[str, list[Measurement]] = {name: [] for name in TARGET_S}
    for _ in range(arguments.runs):
        with tempfile.TemporaryDirectory(prefix="citewell-demo-") as state:
            for runs in results.values():
                runs.append(measure(state, ["--docstrings"] if arguments.docstrings else []))
    for name, runs in results.items():
        print(summary(name, runs))


if __name__ == "__main__":
    main()
