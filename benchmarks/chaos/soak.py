"""Whether what the processes hold stays flat over many runs. Linux only."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.demo import memory_mb

from .checks import Verdict
from .cluster import Cluster

Sample = dict[str, float]

# Pools and caches fill during the first part.
_WARM_SHARE = 0.3
_GROWTH = 0.1


async def sample(cluster: Cluster) -> Sample:
    services = [member for member in cluster.members if member not in cluster.gateways]
    [(connections,)] = await cluster.query("SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^citewell'")
    taken: Sample = {"database connections": connections}
    for name, members in (("gateways'", cluster.gateways), ("services'", services)):
        pids = [member.server.process.pid for member in members]
        taken[f"{name} memory (MB)"] = sum(memory_mb(pid)[0] for pid in pids)
        taken[f"{name} file handles"] = sum(_count(pid, "fd") for pid in pids)
        taken[f"{name} threads"] = sum(_count(pid, "task") for pid in pids)
    return taken


async def spent(cluster: Cluster) -> Sample:
    """Totals so far, for sizing."""
    [(commits, rollbacks, size)] = await cluster.query(
        "SELECT xact_commit, xact_rollback, pg_database_size(datid) FROM pg_stat_database WHERE datname = 'postgres'"
    )
    ticks = 0
    for gateway in cluster.gateways:
        fields = Path(f"/proc/{gateway.server.process.pid}/stat").read_text().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return {
        "CPU seconds of gateways": ticks / os.sysconf("SC_CLK_TCK"),
        "transactions, pings included": commits + rollbacks,
        "kB of database": size / 1000,
    }


def _count(pid: int, what: str) -> int:
    return len(list(Path(f"/proc/{pid}/{what}").iterdir()))


def flatness(samples: Sequence[Sample]) -> Iterator[Verdict]:
    """Flat means that no later sample is more than a tenth above the highest one of the warm-up."""
    warm = max(1, round(len(samples) * _WARM_SHARE))
    # Threads are only shown: their pools fill up to a fixed size whenever a burst comes, which may be late.
    for name in (name for name in samples[0] if not name.endswith("threads")):
        values = [taken[name] for taken in samples]
        grew = max(values[warm:]) > max(values[:warm]) * (1 + _GROWTH)
        yield Verdict(f"Flat: {name}", " ".join(f"{value:.0f}" for value in values), ["it grew"] if grew else [])
