"""Turns whatever ended a command into one line and an exit code."""

import logging
import sys

import grpc

from citewell import errors
from citewell._cli import FAILURE, INTERRUPTED, TERMINATED, WRONG_USAGE, terminal
from citewell._client.connection import gateway_error

logger = logging.getLogger(__name__)


class Interrupted(errors.CitewellError):
    """Ctrl-C, and what became of the work."""

    code, reason = grpc.StatusCode.CANCELLED, "INTERRUPTED"


class Terminated(Interrupted):
    """SIGTERM, and how to go on."""


def report_failure(error: BaseException) -> int:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, grpc.aio.AioRpcError):
        error = gateway_error(error)
    terminal.tell(f"citewell: {_describe(error)}")
    try:
        terminal.write("")
    except OSError:
        terminal.discard(sys.stdout.fileno() if sys.stdout else 1)
    if isinstance(error, Interrupted):
        return TERMINATED if isinstance(error, Terminated) else INTERRUPTED
    is_usage = isinstance(error, errors.CitewellError) and error.code == grpc.StatusCode.INVALID_ARGUMENT
    return WRONG_USAGE if is_usage else FAILURE


def _describe(error: BaseException) -> str:
    if isinstance(error, errors.CitewellError) and error.reason == "CREDENTIALS_MISSING":
        return "This server needs an API key or a token; put it in CITEWELL_API_KEY."
    if isinstance(error, errors.CitewellError):
        return error.message + (_log_hint() if error.reason == "INTERNAL" else "")
    if isinstance(error, BrokenPipeError):
        return "The output was closed before everything was written."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    logger.error("Unexpected error", exc_info=error)
    return f"Internal error ({type(error).__name__}: {errors.one_line(str(error), 200)}).{_log_hint()}"


def _log_hint() -> str:
    files = [handler for handler in logging.getLogger().handlers if isinstance(handler, logging.FileHandler)]
    return f" See {files[0].baseFilename}." if files else ""
