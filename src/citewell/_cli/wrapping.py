"""Prints a report. On a screen its lines break between words; a pipe or a file gets it as it is."""

import os
import re
import sys

from citewell._cli import terminal
from citewell._server.controls import printable

# Chinese and Japanese have no spaces, and may break after any character but before no closing mark.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_PIECES = re.compile(rf"\n| +|[{_UNSPACED}][，。、；：？！）」』”]*|[^ \n{_UNSPACED}]+")
_STARTS_UNSPACED = re.compile(f"[{_UNSPACED}]")


class Wrapper:
    """Wraps text that comes in parts. Rows of tables, and words longer than a line such as URLs, stay whole."""

    def __init__(self, width: int) -> None:
        self._width, self._column = width, 0
        # Spaces wait for the next word, which may start a new line instead.
        self._gap = ""
        self._in_table = False

    def wrap(self, text: str) -> str:
        return "".join(map(self._place, _PIECES.findall(text)))

    def _place(self, piece: str) -> str:
        from rich.cells import cell_len

        if piece == "\n":
            self._column, self._gap = 0, ""
            return piece
        if piece.startswith(" "):
            self._gap += piece
            return ""
        gap, self._gap, size = self._gap, "", cell_len(piece)
        if not self._column:
            self._in_table = piece.startswith("|")
        may_break = self._column and not self._in_table and (gap or _STARTS_UNSPACED.match(piece))
        if may_break and self._column + len(gap) + size > self._width:
            self._column = size
            return f"\n{piece}"
        self._column += len(gap) + size
        return gap + piece


class ReportWriter:
    def __init__(self) -> None:
        width = _screen_width()
        self._wrapper = Wrapper(width) if width else None
        self._mid_line = False

    def write(self, text: str) -> None:
        shown = self._wrapper.wrap(printable(text)) if self._wrapper else text
        terminal.write(shown)
        self._mid_line = not shown.endswith("\n") if shown else self._mid_line

    def end_line(self) -> None:
        """Makes room on a screen for a line that is not the report's."""
        if self._mid_line and sys.stdout.isatty():
            self.write("\n")


def _screen_width() -> int:
    """0 if the output is not a screen."""
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return 0
