"""A run's results as JSON and as files."""

from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import Message

from citewell.cli import terminal
from citewell.client import files
from citewell.client.files import check_output as check_output
from citewell.json_form import as_json

FORMATS = files.FORMATS
SUFFIXES = " ".join(FORMATS)


def print_json(value: Message | list[Any] | dict[str, Any]) -> None:
    terminal.write(as_json(value))


async def save(channel: grpc.aio.Channel, run_id: str, path: Path, version: int = 0) -> None:
    for warning in await files.save(channel, run_id, path, version):
        terminal.tell(f"Warning: {warning.message}")


def write_file(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
