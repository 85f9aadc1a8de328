"""Times a run on a loopback web with and without faults. Run it from the project's root:

    python -m benchmarks.hostile_web

One `citewell serve` answers in both worlds, so that start-up does not hide a slow round. No language model is used,
which leaves the web the largest share of the time. The last line is JSON; the exit code is 1 if the target is missed.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import time

from google.protobuf.json_format import MessageToDict

from tests.support.suite import Server, gateway_at
from tests.support.web import Site
from tests.support.web_hostile import QUESTION, flaws, kelp_web

TARGET_RATIO = 2.0


async def timed_run(hostile: bool, arguments: argparse.Namespace) -> tuple[float, dict, list[str]]:
    """A new server, caches and sites, warmed by a question about a page elsewhere."""
    with (
        kelp_web(hostile=hostile, page_s=arguments.page_ms / 1000, search_s=arguments.search_ms / 1000) as world,
        Site() as elsewhere,
        tempfile.TemporaryDirectory() as home,
    ):
        warm_up = [elsewhere.page(f"/{n}", "Otters", f"Sea otters sleep for {n} hours a day.") for n in range(8, 12)]
        variables = world.variables | {"CITEWELL_HOME": home, "CITEWELL_LOCAL_MODELS": "off"}
        variables["CITEWELL_FETCH_ALLOW_HOSTS"] += f",127.0.0.1:{elsewhere.port}"
        with Server(**variables) as server:
            async with gateway_at(await server.started()) as gateway:
                await gateway.ask("How long do sea otters sleep?", scope={"web": False, "urls": warm_up})
                started = time.monotonic()
                run = (await gateway.ask(QUESTION)).run
                seconds = time.monotonic() - started
    as_json = MessageToDict(run, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    return seconds, as_json, flaws(world, as_json)


async def compare(arguments: argparse.Namespace) -> bool:
    times: dict[str, list[float]] = {"usual": [], "hostile": []}
    all_flaws = []
    for _ in range(arguments.runs):
        for name, seconds_so_far in times.items():
            seconds, run, found = await timed_run(name == "hostile", arguments)
            seconds_so_far.append(seconds)
            all_flaws += found
            pages, warnings = run["usage"]["total"]["pages_fetched"], len(run["warnings"])
            print(f"{name:8}{seconds:6.2f} s, {pages} pages, {warnings} warnings; {'; '.join(found) or 'sound'}")
    if arguments.show:
        print(run["report"]["markdown"], *(warning["message"] for warning in run["warnings"]), sep="\n")
    usual, hostile = (statistics.median(seconds) for seconds in times.values())
    figures = {"usual_s": usual, "hostile_s": hostile, "ratio": hostile / usual}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()} | {"sound": not all_flaws}))
    return hostile / usual <= TARGET_RATIO and not all_flaws


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5, help="runs in each world; the median counts")
    parser.add_argument("--page-ms", type=int, default=300, help="the site's delay")
    parser.add_argument("--search-ms", type=int, default=500, help="the providers' delay")
    parser.add_argument("--show", action="store_true", help="print the last report and its warnings")
    arguments = parser.parse_args()
    # The caller's own model, database or proxy must not take part.
    for name in [name for name in os.environ if name.startswith("CITEWELL_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    return 0 if asyncio.run(compare(arguments)) else 1


if __name__ == "__main__":
    sys.exit(main())
