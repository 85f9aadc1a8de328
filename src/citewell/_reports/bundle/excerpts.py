"""The file that stands in for a snapshot which is not passed on: the cited parts of its text, with their offsets."""

import json
from collections.abc import Mapping

from .reader import BadBundle, parse_json

Span = tuple[int, int]


def write_excerpts(excerpts: Mapping[Span, str]) -> bytes:
    entries = [{"start": start, "end": end, "text": text} for (start, end), text in sorted(excerpts.items())]
    return (json.dumps(entries, indent=2, ensure_ascii=False) + "\n").encode()


def read_excerpts(content: bytes, path: str) -> dict[Span, str]:
    entries, excerpts = parse_json(content, path), {}
    for entry in entries if isinstance(entries, list) else [None]:
        match entry:
            case {"start": int(start), "end": int(end), "text": str(text)} if (start, end) not in excerpts:
                excerpts[start, end] = text
            case _:
                raise BadBundle(f"{path} is not a list of different excerpts.")
    return excerpts
