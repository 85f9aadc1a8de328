"""Types for argparse that several commands share."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

_LARGEST_INT32 = 2**31 - 1


def path(word: str) -> Path:
    # An unset shell variable would otherwise mean the whole current folder.
    if not word:
        raise argparse.ArgumentTypeError("is empty")
    return Path(word).expanduser() if word.startswith("~/") else Path(word)


def choice(word: str) -> str:
    """Python and HTTP spell with an underscore what the command line spells with a hyphen."""
    return word.lower().replace("_", "-")


def whole(least: int = 0, most: int = _LARGEST_INT32) -> Callable[[str], int]:
    """Thousands may be set apart, as in 50,000."""

    def read(word: str) -> int:
        is_number = re.fullmatch("[0-9]{1,10}|[0-9]{1,3}([,_][0-9]{3}){1,3}", word.strip())
        if is_number and least <= (number := int(word.replace(",", ""))) <= most:
            return number
        span = f"from {least} to {most:,}" if least or most < _LARGEST_INT32 else "in range"
        raise argparse.ArgumentTypeError(f"'{word[:40]}' is not a whole number {span}")

    return read
