"""Spares a function of a text from working the same text out again."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")

# About the sentences that one run's sub-questions have in common. Together these bound the memory.
_MOST_TEXTS, _LONGEST_TEXT = 4096, 1000


def remembered(function: Callable[[str], T]) -> Callable[[str], T]:
    """The result is shared, so it must be immutable."""
    cached = lru_cache(_MOST_TEXTS)(function)

    @wraps(function)
    def call(text: str) -> T:
        return cached(text) if len(text) <= _LONGEST_TEXT else function(text)

    return call
