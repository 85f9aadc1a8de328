"""Puts runs through three gateways on PostgreSQL while it kills, freezes and cuts off what it has started."""

import argparse
import asyncio
import os
import random
import shutil
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.scripted_model import ScriptedModel

from . import checks, soak
from .author import Author, write_documents
from .checks import Verdict
from .clients import Clients
from .cluster import Cluster, open_cluster
from .faults import Faults

_SOAK_SAMPLES, _SOAK_AT_ONCE = 10, 20
# No part of a trial takes this long unless a run is lost.
_STUCK_S = 600


@dataclass(frozen=True)
class Form:
    runs: int
    faults: int
    # About how long a reply of the model takes.
    pace_s: float = 1
    lease_s: float | None = None
    is_timed: bool = True


FORMS = {
    "full": Form(runs=200, faults=20),
    "short": Form(runs=50, faults=10, lease_s=5, is_timed=False),
    "soak": Form(runs=1000, faults=0, pace_s=0),
}


async def under_faults(clients: Clients, faults: Faults, form: Form, runs: int, seed: int) -> None:
    """Each fault meets its share of the runs in flight, however fast the machine is."""
    delays = random.Random(seed)
    async with asyncio.TaskGroup() as asking:
        for number, strike in enumerate(faults.schedule(form.faults), 1):
            async with asyncio.timeout(_STUCK_S):
                await clients.ask_and_cancel()
                batch = [clients.new_case() for _ in range(runs * number // form.faults - len(clients.cases))]
                for case in batch:
                    asking.create_task(asyncio.wait_for(clients.see_through(case), _STUCK_S))
                    await asyncio.sleep(delays.uniform(0, 3 / len(batch)))
                for case in batch:
                    await case.accepted.wait()
                await asyncio.sleep(delays.uniform(0.3, 2))
                await strike()
                await asyncio.sleep(2)


async def soaking(cluster: Cluster, clients: Clients, runs: int) -> list[Verdict]:
    async def keep_asking(total: int) -> None:
        while len(clients.cases) < total:
            await asyncio.wait_for(clients.see_through(clients.new_case()), _STUCK_S)

    samples, before = [], await soak.spent(cluster)
    for number in range(1, _SOAK_SAMPLES + 1):
        await clients.ask_and_cancel()
        await asyncio.gather(*(keep_asking(runs * number // _SOAK_SAMPLES) for _ in range(_SOAK_AT_ONCE)))
        await checks.nothing_is_left(cluster)
        samples.append(await soak.sample(cluster))
        held = ", ".join(f"{name} {value:.0f}" for name, value in samples[-1].items())
        print(f"{len(clients.cases)} runs: {held}", flush=True)
    costs = [f"{(total - before[name]) / runs:.3g} {name}" for name, total in (await soak.spent(cluster)).items()]
    print(f"A run and its two watchers cost: {'; '.join(costs)}")
    return list(soak.flatness(samples))


async def trial(form: Form, runs: int, seed: int, folder: Path) -> list[Verdict]:
    with ScriptedModel(author := Author(seed, form.pace_s)) as model:
        variables = model.env | {"CITEWELL_LLM_CONCURRENCY": "64", "CITEWELL_LEASE_S": str(form.lease_s or "")}
        variables |= {"CITEWELL_SEARCH_PROVIDERS": "none", "CITEWELL_LOCAL_MODELS": "off"}
        async with open_cluster(folder, variables) as cluster:
            base = await cluster.gateways[0].client.upload(write_documents(folder / "documents"))
            clients, faults = Clients(cluster, author, base, seed), Faults(cluster, seed)
            if form.faults:
                await under_faults(clients, faults, form, runs, seed)
            else:
                own = await soaking(cluster, clients, runs)
            cleaned = await checks.nothing_is_left(cluster)
            records = await checks.read_records(cluster, clients.cases)
            if form.faults:
                own = [checks.takeover(records, faults.blows, *limit) for limit in (("kill", 5), ("freeze", 30))]
                own += [checks.cancels(records), checks.branches(records)]
            return [
                await checks.ends_once(cluster, records),
                checks.none_fails(records),
                checks.paid_once(records, author),
                *checks.watchers_agree(records),
                cleaned,
                *own,
            ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("form", nargs="?", choices=FORMS, default="full", help="short judges no timing")
    parser.add_argument("--seed", type=int, default=1, help="picks the order of faults, their victims and moments")
    parser.add_argument("--runs", type=int, help="in place of the form's number")
    parser.add_argument("--keep", action="store_true", help="keep the servers' logs even if all holds")
    arguments = parser.parse_args()
    form = FORMS[arguments.form]
    # A developer's own model, database or proxy must take no part.
    for name in list(os.environ):
        if (name.startswith("CITEWELL_") and not name.startswith("CITEWELL_TEST_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    # Either signal must stop the servers too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="citewell-chaos-"))
    print(f"Form {arguments.form}, seed {arguments.seed}. If a check fails, the logs stay in {folder}", flush=True)
    verdicts = asyncio.run(trial(form, arguments.runs or form.runs, arguments.seed, folder))
    print(f"\nLoad average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")
    failed = False
    for verdict in verdicts:
        is_judged = form.is_timed or not verdict.is_timed
        failed |= is_judged and bool(verdict.problems)
        mark = "-" if not is_judged else "FAILED" if verdict.problems else "ok"
        print(f"{mark:<7}{verdict.claim}: {verdict.figure}")
        for problem in verdict.problems[:10] if is_judged else ():
            print(f"         {problem}")
    if not failed and not arguments.keep:
        shutil.rmtree(folder)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
