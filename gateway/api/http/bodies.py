"""Reads a request's body, within limits of size, nesting and time."""

import asyncio
import json
import math
import re
from collections.abc import AsyncIterator
from itertools import chain
from typing import Any

from starlette.requests import Request

from citewell._server.file_formats import MAX_FILE_BYTES
from citewell.errors import DeadlineExceeded, InvalidArgument

LARGEST_JSON_BYTES = 16 * 2**20
# A file of the largest size in base64, with line breaks.
LARGEST_JSON_WITH_FILE_BYTES = MAX_FILE_BYTES * 7 // 5
# protobuf reads 100 levels of messages, and spends three on each level of free-form JSON.
DEEPEST_JSON = 30
_SMALL_BYTES = 256 * 1024
_MOST_VALUES = 100_000
_LONGEST_SILENCE_S = 60
_SURROGATE = re.compile("[\ud800-\udfff]")


def refuse_if_declared_above(request: Request, most_bytes: int) -> None:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > most_bytes:
        raise _too_large(most_bytes)


def is_small(request: Request) -> bool:
    return "transfer-encoding" not in request.headers and int(request.headers.get("content-length", 0)) <= _SMALL_BYTES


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


async def json_object(request: Request, most_bytes: int) -> dict[str, Any]:
    """The body, whatever its Content-Type says. No body is an empty object."""
    data = b"".join([piece async for piece in pieces(request, most_bytes)])
    if not data or data.isspace():
        return {}
    # Tiny values cost far more time and memory than their bytes. Counting them needs no parsing, but counts texts' too.
    if sum(map(data.count, (b",", b"[", b"{"))) > _MOST_VALUES:
        message = f"The body has more than {_MOST_VALUES:,} commas and brackets."
        raise InvalidArgument(message, reason="BODY_TOO_LARGE")
    try:
        value = json.loads(data, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise _too_deep() from None
    except UnicodeError:
        raise InvalidArgument("The body is not in UTF-8.", reason="BAD_JSON") from None
    except ValueError as error:
        raise InvalidArgument(f"The body is not JSON: {error}.", reason="BAD_JSON") from None
    if not isinstance(value, dict):
        raise InvalidArgument("The body must be a JSON object.", reason="BAD_JSON")
    check_contents(value)
    return value


def check_contents(value: dict[str, Any]) -> None:
    """Refuses what JSON can hold but protobuf cannot."""
    level: list[Any] = [value]
    for _ in range(DEEPEST_JSON):
        items = [item for part in level for item in (chain(part, part.values()) if isinstance(part, dict) else part)]
        if any(isinstance(item, str) and not item.isascii() and _SURROGATE.search(item) for item in items):
            raise InvalidArgument("The body holds half of a UTF-16 surrogate pair.", reason="BAD_JSON")
        level = [item for item in items if isinstance(item, dict | list)]
    if level:
        raise _too_deep()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _too_large(most_bytes: int) -> InvalidArgument:
    return InvalidArgument(f"The body is larger than {most_bytes // 2**20} MB.", reason="BODY_TOO_LARGE")


def _too_deep() -> InvalidArgument:
    return InvalidArgument(f"The body is nested more than {DEEPEST_JSON} levels deep.", reason="BAD_JSON")
