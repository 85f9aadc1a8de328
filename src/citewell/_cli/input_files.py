"""Reads text and JSON Lines files as people save them."""

import contextlib
import errno
import json
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from citewell._server.file_formats import MAX_FILE_BYTES
from citewell.errors import InvalidArgument, one_line

# Comments, and the fence around text that was copied from a chat.
_NOT_DATA = ("#", "//", "```")


@dataclass(frozen=True)
class Line:
    number: int
    # By their names in lower case.
    fields: dict[str, Any] = field(default_factory=dict)
    # Why it has no fields.
    problem: str = ""


def read_lines(name: str, *, if_missing: str) -> list[Line]:
    """The lines that are not blank. "-" is standard input. A JSON array of the same objects will do too."""
    text = read_text(name, if_missing=if_missing)
    with contextlib.suppress(ValueError, RecursionError):
        whole = json.loads(text, strict=False)
        return [_line(number, value) for number, value in enumerate(whole if isinstance(whole, list) else [whole], 1)]
    rows = (row.strip().lstrip("\ufeff") for row in text.split("\n"))
    return [_parse(number, row) for number, row in enumerate(rows, 1) if row and not row.startswith(_NOT_DATA)]


def read_text(name: str, *, if_missing: str = "") -> str:
    """`if_missing` is advice for someone who gave the text itself in place of a file's name."""
    from citewell._text.decoding import decode

    # Path.expanduser raises for a sentence such as "~5% of them float".
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InvalidArgument(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MB")
        return str(decode(data))
    except (OSError, InvalidArgument) as error:
        if if_missing and isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            raise InvalidArgument(f"There is no file '{one_line(name, 200)}'. {if_missing}") from None
        cause = error.strerror if isinstance(error, OSError) else error.message
        raise InvalidArgument(f"Cannot read {name}: {cause}.") from None


def name_of(name: str) -> str:
    return "Standard input" if name == "-" else name


def sendable(text: str) -> str:
    """JSON can spell half a character, and UTF-8 cannot. Offsets stay as they are."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _parse(number: int, row: str) -> Line:
    try:
        return _line(number, json.loads(row.removesuffix(","), strict=False))
    except json.JSONDecodeError as error:
        return Line(number, problem=f"It is not valid JSON at column {error.colno}.")
    except (ValueError, RecursionError):
        return Line(number, problem="It is nested too deeply, or has too long a number.")


def _line(number: int, value: object) -> Line:
    if not isinstance(value, dict):
        return Line(number, problem="It is not a JSON object.")
    return Line(number, {key.strip().lower(): each for key, each in value.items()})
