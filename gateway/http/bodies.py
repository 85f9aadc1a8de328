"""Reads a request's body, within limits of size, nesting and time."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any, NoReturn

from starlette.requests import Request

from citewell.errors import DeadlineExceeded, InvalidArgument
from citewell.formats import MAX_FILE_BYTES

LARGEST_JSON_BYTES = 4 * 2**20
# A file of the largest size in base64, with line breaks.
LARGEST_JSON_WITH_FILE_BYTES = MAX_FILE_BYTES * 7 // 5
# protobuf reads 100 levels of messages, and spends three on each level of free-form JSON.
DEEPEST_JSON = 30
_MOST_CONTAINERS = 200_000
_LONGEST_SILENCE_S = 60


def refuse_if_declared_above(request: Request, most_bytes: int) -> None:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > most_bytes:
        raise _too_large(most_bytes)


async def pieces(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    refuse_if_declared_above(request, most_bytes)
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise InvalidArgument("Send the body as it is, without a Content-Encoding.")
    stream, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(_LONGEST_SILENCE_S):
                piece = await anext(stream, b"")
        except TimeoutError:
            raise DeadlineExceeded("The request's body stopped coming.", reason="BODY_TOO_SLOW") from None
        if not piece:
            return
        if (size := size + len(piece)) > most_bytes:
            raise _too_large(most_bytes)
        yield piece


async def json_object(request: Request, most_bytes: int = LARGEST_JSON_BYTES) -> dict[str, Any]:
    """The body, whatever its Content-Type says. No body is an empty object."""
    data = b"".join([piece async for piece in pieces(request, most_bytes)])
    if not data or data.isspace():
        return {}
    # The room above the usual limit is for base64. Spent on empty lists, it would take gigabytes to parse.
    if len(data) > LARGEST_JSON_BYTES and sum(map(data.count, (b",", b"[", b"{"))) > _MOST_CONTAINERS:
        raise _too_large(LARGEST_JSON_BYTES)
    try:
        value = json.loads(data, parse_constant=_refuse_constant)
    except RecursionError:
        raise _too_deep() from None
    except UnicodeError:
        raise InvalidArgument("The body is not in UTF-8.", reason="BAD_JSON") from None
    except ValueError as error:
        raise InvalidArgument(f"The body is not JSON: {error}.", reason="BAD_JSON") from None
    if not isinstance(value, dict):
        raise InvalidArgument("The body must be a JSON object.", reason="BAD_JSON")
    _check_depth(value)
    return value


def _check_depth(value: dict[str, Any]) -> None:
    level: list[Any] = [value]
    for _ in range(DEEPEST_JSON):
        inside = (part.values() if isinstance(part, dict) else part for part in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    if level:
        raise _too_deep()


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _too_large(most_bytes: int) -> InvalidArgument:
    return InvalidArgument(f"The body is larger than {most_bytes // 2**20} MB.", reason="BODY_TOO_LARGE")


def _too_deep() -> InvalidArgument:
    return InvalidArgument(f"The body is nested more than {DEEPEST_JSON} levels deep.", reason="BAD_JSON")
