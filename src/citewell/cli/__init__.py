"""The `citewell` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence

# Each module has `add_arguments(parser)` and `run(arguments) -> int`. Only the one in use is imported.
COMMANDS = {
    "ask": ("citewell.cli.ask", "research a question and print the report"),
    "runs": ("citewell.cli.runs", "list, show, watch, cancel or export runs"),
    "kb": ("citewell.cli.kb", "add to, list or remove knowledge bases"),
    "read": ("citewell.services.search.read_command", "print a file or a page as search sees it"),
    "models": ("citewell.cli.models", "download the small local models"),
    "serve": ("citewell.cli.serve", "run the gateway, one service, or all seven"),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="citewell")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            importlib.import_module(module).add_arguments(command)
    arguments = parser.parse_args(words)
    return int(importlib.import_module(COMMANDS[arguments.command][0]).run(arguments))
