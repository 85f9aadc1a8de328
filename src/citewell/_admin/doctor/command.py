"""`citewell doctor`: checks the setup, and says how to mend each fault."""

import argparse
import asyncio
import json
import os
from dataclasses import asdict

from citewell._cli import FAILURE, terminal, values

GROUPS = ("settings", "model", "search", "database", "local-models", "fonts", "tls", "server")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It changes nothing. Each model and each search provider gets one small request."
    parser.add_argument(
        "--server",
        metavar="HOST:PORT",
        default=os.environ.get("CITEWELL_SERVER", ""),
        help="also call this running gateway (default: CITEWELL_SERVER)",
    )
    only_help = f"check only this; repeatable: {', '.join(GROUPS)}"
    parser.add_argument(
        "--only", metavar="PART", type=values.choice, choices=GROUPS, action="append", default=[], help=only_help
    )
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=_seconds, help="for each check (default: 10, and 300 for a language model)"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(arguments: argparse.Namespace) -> int:
    from citewell._admin.doctor import examine
    from citewell.errors import InvalidArgument

    if "server" in arguments.only and not arguments.server.strip():
        raise InvalidArgument("--only server needs --server HOST:PORT.")
    results = asyncio.run(examine(arguments.server.strip(), arguments.only, arguments.timeout))
    faults = sum(outcome.status == "fault" for _, outcome in results)
    if arguments.json:
        checks = [{"name": name, **asdict(outcome)} for name, outcome in results]
        terminal.write(json.dumps({"ok": not faults, "checks": checks}, indent=2) + "\n")
    else:
        width = max(len(name) for name, _ in results)
        for name, outcome in results:
            status = "FAULT" if outcome.status == "fault" else outcome.status
            terminal.write(f"{status:<6} {name:<{width}}  {outcome.detail}\n")
            if outcome.remedy:
                terminal.write(f"{'':<{width + 9}}-> {outcome.remedy}\n")
        terminal.tell(f"{faults or 'No'} fault{'s' * (faults != 1)}.")
    return FAILURE if faults else 0


def _seconds(word: str) -> float:
    try:
        if 0 < float(word) <= 3600:
            return float(word)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{word}' is not a number of seconds above 0 and up to 3600")
