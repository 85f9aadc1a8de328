"""What has been released stays. Add to public_names.txt at each release; nothing may leave it."""

import argparse
import importlib
import inspect
import re
from pathlib import Path
from typing import get_args

import citewell
from citewell import v1 as pb
from citewell._cli import COMMANDS
from citewell.gateway.api.http.openapi import document
from citewell.gateway.api.mcp.tools import make_server


def python_names():
    yield "citewell", citewell.__all__
    for name in ("research", "answer", "verify"):
        yield f"citewell.{name}", arguments(getattr(citewell, name))
    for kind in (
        citewell.Client,
        citewell.AsyncClient,
        citewell.Remote,
        citewell.Report,
        citewell.errors.CitewellError,
    ):
        yield f"{kind.__name__}()", arguments(kind)
    holders = {
        # test_client.py holds AsyncClient to the same methods.
        "Client": citewell.Client(""),
        "Remote": citewell.Remote.parse("localhost:1"),
        "Report": citewell.Report(pb.ResearchRun()),
        "Quote": citewell.Quote("", pb.Source(), 0, 0, 0),
        "errors": citewell.errors,
        "CitewellError": citewell.errors.CitewellError(""),
    }
    for name, holder in holders.items():
        yield name, dir(holder)
        for member, method in inspect.getmembers(holder, inspect.ismethod):
            yield f"{name}.{member}", arguments(method)


def arguments(function):
    """`1:name` is the first by position, and `name?` may be left out."""
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items(), 1):
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from (
                f"{option}?" for options in get_args(parameter.annotation) for option in options.__annotations__
            )
            continue
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{position}:{name}"
        yield from (name, f"{name}?") if parameter.default is not parameter.empty else (name,)


def commands():
    for name, (module, _) in COMMANDS.items():
        parser = argparse.ArgumentParser()
        importlib.import_module(module).add_arguments(parser)
        yield from flags(f"citewell {name}", parser)


def flags(command, parser):
    words = []
    for action in parser._actions:
        words += action.option_strings
        if isinstance(action.choices, dict) and not action.option_strings:
            for name, inner in action.choices.items():
                yield from flags(f"{command} {name}", inner)
        else:
            words += (f"{''.join(action.option_strings[-1:])}={choice}" for choice in action.choices or ())
    yield command, words


def routes():
    for path, methods in document()["paths"].items():
        yield re.sub(r"\{\w+\}", "{}", path), map(str.upper, methods)


async def test_nothing_that_was_released_is_gone():
    tools = [(f"mcp {tool.name}", tool.input_schema["properties"]) for tool in await make_server(None).list_tools()]
    present = {name: set(parts) for name, parts in (*python_names(), *commands(), *routes(), *tools)}
    released = [line.split(" |") for line in Path(__file__).with_name("public_names.txt").read_text().splitlines()]
    assert released and not [name for name, _ in released if name not in present]
    assert not [(name, part) for name, parts in released for part in parts.split() if part not in present[name]]
