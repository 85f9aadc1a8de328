"""Messages as JSON: protobuf's mapping, with the proto field names and default values printed."""

import json
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Value

from citewell._server.controls import escape_controls


def as_dict(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def as_json(value: Message | list[Any] | dict[str, Any]) -> str:
    """Messages may stand anywhere in the value."""
    return escape_controls(json.dumps(value, default=as_dict, ensure_ascii=False, indent=2)) + "\n"


def as_json_line(value: Message | dict[str, Any]) -> str:
    return escape_controls(json.dumps(value, default=as_dict, ensure_ascii=False)) + "\n"


def plain_value(value: Value) -> Any:
    """A Value keeps neither the order of keys nor integers apart from floats, so keys are sorted and 3.0 is 3."""
    return json.loads(json.dumps(MessageToDict(value), sort_keys=True), parse_float=_number)


def _number(digits: str) -> int | float:
    number = float(digits)
    return int(number) if number.is_integer() else number
