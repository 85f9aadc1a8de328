"""Spans, which cost next to nothing until `exporting` has found somewhere to send them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .otlp import Tracers

Attributes = dict[str, str | int | float | Sequence[str]]
Kind = Literal["SERVER", "CLIENT", "INTERNAL"]

_tracers: "Tracers | None" = None
# Which of the seven is at work. One process may hold them all.
current_server: ContextVar[str] = ContextVar("server", default="")


@contextmanager
def exporting() -> Iterator[None]:
    """Sends spans where the OTEL_* variables say, if they say so."""
    global _tracers
    has_endpoint = variable("EXPORTER_OTLP_ENDPOINT") or variable("EXPORTER_OTLP_TRACES_ENDPOINT")
    exporter = variable("TRACES_EXPORTER") or ("otlp" if has_endpoint else "none")
    if _tracers or exporter == "none" or variable("SDK_DISABLED") == "true":
        yield
        return
    from .otlp import Tracers

    tracers = _tracers = Tracers(exporter)
    try:
        yield
    finally:
        _tracers = None
        tracers.close()


def variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()


def records_content() -> bool:
    return _tracers is not None and variable("INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") in (
        "true",
        "span_only",
        "span_and_event",
    )


@contextmanager
def span(name: str, kind: Kind, attributes: Attributes, parent: Mapping[str, str] | None = None) -> Iterator[None]:
    """The attributes are read again at the end, and `error.type` among them marks a failure.

    `parent` holds W3C trace context. Without it, the span is a child of the present one.
    """
    if _tracers is None:
        yield
    else:
        with _tracers.span(current_server.get(), name, kind, attributes, parent):
            yield


def context() -> dict[str, str]:
    """The present span's `traceparent` and `tracestate`, if it has them."""
    return _tracers.context() if _tracers else {}
