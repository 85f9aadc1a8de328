"""Text on its way from and to the terminal. Imports nothing heavy, because `--help` loads it."""

import argparse
import io
import os
import sys

from citewell._server.controls import printable


def write(text: str) -> None:
    """Writes a result."""
    if sys.stdout is None:
        raise BrokenPipeError
    sys.stdout.write(printable(text))
    sys.stdout.flush()


def tell(line: str) -> None:
    """Writes one line for a person. Nobody listening is no reason to stop."""
    if sys.stderr is None:
        return
    try:
        print(printable(" ".join(line.splitlines())), file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr.fileno())


def can_ask() -> bool:
    """Whether a person is there to answer."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def discard(descriptor: int) -> None:
    """Lets a broken stream be flushed, which Python does once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def prepare_streams() -> None:
    """Files and pipes get UTF-8 whatever the locale; a terminal gets what it can show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def text_argument(word: str) -> str:
    """An argparse type. Bytes that the locale could not decode are read as UTF-8."""
    try:
        word.encode()
    except UnicodeEncodeError:
        try:
            return os.fsencode(word).decode()
        except UnicodeError:
            raise argparse.ArgumentTypeError("is neither UTF-8 nor in the locale's encoding") from None
    return word
