"""Adding up what work cost."""

import time
from collections.abc import Iterable
from datetime import timedelta

from citewell import v1 as pb

_COUNTS = ("model_calls", "prompt_tokens", "completion_tokens", "searches", "pages_fetched", "cost")


def sum_counts(parts: Iterable[pb.Usage]) -> pb.Usage:
    """The counts added up. Durations are left out, because the parts may overlap in time."""
    total = pb.Usage()
    for part in parts:
        for name in _COUNTS:
            setattr(total, name, getattr(total, name) + getattr(part, name))
    return total


class Meter:
    """Times a piece of work from the moment it is made."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def usage(self, *parts: pb.Usage) -> pb.Usage:
        total = sum_counts(parts)
        total.duration.FromTimedelta(timedelta(seconds=time.monotonic() - self._started))
        return total
