"""Text on its way from and to the terminal. Imports nothing heavy, because `--help` loads it."""

import argparse
import io
import os
import re
import sys

# Escape sequences start with one of these controls; the rest reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text without the characters that steer a terminal. Tabs and line feeds stay."""
    return _CONTROLS.sub("", text)


def escape_controls(json_text: str) -> str:
    """The same JSON value, with the controls escaped that JSON allows as they are."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", json_text)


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
