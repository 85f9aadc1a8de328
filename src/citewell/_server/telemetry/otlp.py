"""All that Citewell asks of OpenTelemetry."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter
from opentelemetry.trace import SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from citewell._server.settings import GATEWAY, SERVICES
from citewell.errors import InvalidArgument

from .tracing import Attributes, Kind, variable

_LONGEST_FLUSH_S = 5
_W3C = TraceContextTextMapPropagator()


class Tracers:
    """One for each of the seven, so that a trace looks the same whether they share a process or not."""

    def __init__(self, exporter: str) -> None:
        try:
            self._processor = BatchSpanProcessor(_exporter(exporter))
        except (ValueError, OSError) as error:
            raise InvalidArgument(f"An OTEL_ variable cannot be used: {error}", reason="BAD_SETTING") from None
        self._resource = Resource.create({"service.version": version("citewell")})
        self._tracers = {server: self._tracer(server) for server in (GATEWAY, *SERVICES)}

    def _tracer(self, server: str) -> Tracer:
        is_named = not str(self._resource.attributes["service.name"]).startswith("unknown_service")
        own = {"citewell.server": server} | ({} if is_named else {"service.name": f"citewell-{server}"})
        provider = TracerProvider(resource=self._resource.merge(Resource(own)), shutdown_on_exit=False)
        provider.add_span_processor(self._processor)
        return provider.get_tracer("citewell")

    @contextmanager
    def span(
        self, server: str, name: str, kind: Kind, attributes: Attributes, parent: Mapping[str, str] | None
    ) -> Iterator[None]:
        context = None if parent is None else _W3C.extract(parent, Context())
        # An exception's text may quote a question, a page or a key.
        with self._tracers.get(server, self._tracers[GATEWAY]).start_as_current_span(
            name, context, SpanKind[kind], attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield
            finally:
                span.set_attributes(attributes)
                if "error.type" in attributes:
                    span.set_status(StatusCode.ERROR)

    def context(self) -> dict[str, str]:
        carrier: dict[str, str] = {}
        _W3C.inject(carrier)
        return carrier

    def close(self) -> None:
        """A collector that is away holds up the end of a process only briefly."""
        flushing = threading.Thread(target=self._processor.shutdown, daemon=True)
        flushing.start()
        flushing.join(_LONGEST_FLUSH_S)


def _exporter(name: str) -> SpanExporter:
    if name == "console":
        return ConsoleSpanExporter(out=sys.stderr)
    if name != "otlp":
        raise ValueError("OTEL_TRACES_EXPORTER must be otlp, console or none.")
    protocol = variable("EXPORTER_OTLP_TRACES_PROTOCOL") or variable("EXPORTER_OTLP_PROTOCOL") or "grpc"
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    if protocol == "http/protobuf":
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        return over_http.OTLPSpanExporter()
    raise ValueError("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf.")
