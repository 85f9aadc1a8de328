"""What a check is, and how it can come out."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Outcome:
    # With a note, Citewell works, but could work better.
    status: Literal["ok", "note", "fault"]
    detail: str
    remedy: str = ""


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], Awaitable[Outcome]]
    # The remedy when nothing answers in time. Empty for a check that cannot hang, or that keeps the time itself.
    if_silent: str = ""
    # Whether a healthy answer can take minutes, as a language model's can.
    slow: bool = False

    @classmethod
    def settled(cls, name: str, outcome: Outcome) -> "Check":
        return cls(name, lambda: asyncio.sleep(0, outcome))

    @classmethod
    def blocking(cls, name: str, run: Callable[[], Outcome]) -> "Check":
        return cls(name, lambda: asyncio.to_thread(run))


def ok(detail: str) -> Outcome:
    return Outcome("ok", detail)


def note(detail: str, remedy: str = "") -> Outcome:
    return Outcome("note", detail, remedy)


def fault(detail: str, remedy: str) -> Outcome:
    return Outcome("fault", detail, remedy)
