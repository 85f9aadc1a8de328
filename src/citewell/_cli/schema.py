"""`--schema`: reads the file, and prints the output that fills it."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.struct_pb2 import Struct

from citewell import v1 as pb
from citewell._cli import terminal
from citewell._reports.json_form import as_json, plain_value
from citewell._reports.output_schema import DEEPEST_JSON, read_schema
from citewell.errors import InvalidArgument, one_line

# Far above the limit on a schema itself, so that indentation and UTF-16 never count against it.
_LARGEST_FILE_BYTES = 2**20


def load_schema(path: Path) -> Struct:
    """Checks it here too, so that a slip is not found only after a folder has been indexed."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _LARGEST_FILE_BYTES:
        raise InvalidArgument(f"{path} is larger than {_LARGEST_FILE_BYTES // 2**20} MB.")
    try:
        content = json.loads(data, object_pairs_hook=_without_repeats, parse_int=float)
        if not isinstance(content, dict):
            raise ValueError("it does not hold an object")
        schema = ParseDict(content, Struct(), max_recursion_depth=DEEPEST_JSON + 2)
    except UnicodeError:
        raise InvalidArgument(f"{path} is not valid Unicode; save it as UTF-8.") from None
    except (RecursionError, ParseError):
        raise InvalidArgument(f"{path} is nested too deeply.") from None
    except ValueError as error:
        raise InvalidArgument(f"{path} is not a JSON Schema: {error}.") from None
    read_schema(schema)
    return schema


def print_output(report: pb.Report) -> None:
    terminal.write(as_json(plain_value(report.output)))
    if report.disputed:
        terminal.tell("Warning: The sources disagree on a value; `-o FILE.md` saves both sides.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"the key '{one_line(repeated[0], 60)}' is given twice")
    return dict(pairs)
