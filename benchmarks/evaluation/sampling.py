"""Which items of a data set are measured."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

TUNING, HELD_OUT = "tuning", "held-out"


@dataclass(frozen=True)
class Sample:
    part: str = HELD_OUT
    # The most items to take of each set. None takes the whole part.
    size: int | None = None

    def of(self, items: Iterable[T], key: Callable[[T], str]) -> list[T]:
        """In an order that is random but fixed, so a smaller sample is the start of a larger one."""
        chosen = [item for item in items if part_of(key(item)) == self.part]
        return sorted(chosen, key=lambda item: hashlib.sha256(key(item).encode()).digest())[: self.size]


def part_of(key: str) -> str:
    return HELD_OUT if zlib.crc32(key.encode()) % 2 else TUNING


def read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]
