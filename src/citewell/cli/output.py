"""A run's results as JSON and as files."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from citewell import v1 as pb
from citewell.cli import terminal
from citewell.errors import FailedPrecondition, InvalidArgument


def as_dict(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def as_json(value: Message | list[Any] | dict[str, Any]) -> str:
    """Messages may stand anywhere in the value."""
    return terminal.escape_controls(json.dumps(value, default=as_dict, ensure_ascii=False, indent=2)) + "\n"


def print_json(value: Message | list[Any]) -> None:
    terminal.write(as_json(value))


FORMATS: dict[str, Callable[[pb.ResearchRun], str]] = {".md": lambda run: run.report.markdown, ".json": as_json}


def check_output(path: Path) -> None:
    """Finds out before the run, rather than after it, that its result cannot be saved. Changes nothing."""
    if path.suffix.lower() not in FORMATS:
        raise InvalidArgument(f"Cannot tell a format from '{path.name}'; end its name in {' or '.join(FORMATS)}.")
    try:
        if path.exists():
            os.close(os.open(path, os.O_WRONLY))
        else:
            tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InvalidArgument(f"Cannot write {path}: {error.strerror}.") from None


def save(run: pb.ResearchRun, path: Path) -> None:
    try:
        write_file(path, FORMATS[path.suffix.lower()](run))
    except OSError as error:
        raise FailedPrecondition(
            f"Cannot write {path}: {error.strerror}. `citewell runs show {run.id}` has the report."
        ) from None


def write_file(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
