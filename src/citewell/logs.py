"""Where log records go: a server's to stderr, a command's to a file, so that its terminal stays clean."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from citewell.settings import Settings

_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
_LARGEST_FILE_BYTES = 2_000_000


def log_file(settings: Settings) -> Path:
    return settings.home / "citewell.log"


def log_to_stderr(settings: Settings) -> None:
    _install(logging.StreamHandler(), settings)


def log_to_file(settings: Settings) -> None:
    _install(_QuietFile(log_file(settings), "a", _LARGEST_FILE_BYTES, 1, "utf-8", delay=True), settings)


class _QuietFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A log that cannot be written is no reason to print a traceback."""


def _install(handler: logging.Handler, settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below WARNING, HTTP libraries log every address, and an address may hold a key.
    logging.basicConfig(level=max(level, logging.WARNING), format=_FORMAT, handlers=[handler], force=True)
    logging.getLogger("citewell").setLevel(level)
    logging.captureWarnings(True)
