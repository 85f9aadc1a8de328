"""/metrics, /healthz and /readyz, over plain HTTP."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingTCPServer
from typing import Any

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from citewell._server.rpc.serving import check_form
from citewell.errors import FailedPrecondition, one_line

from . import metrics

logger = logging.getLogger(__name__)

_BUCKETS_S = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)
_LONGEST_STALL_S = 10


@contextmanager
def serving_metrics(address: str, is_ready: Callable[[], bool]) -> Iterator[str]:
    """Yields the address bound. The server has threads of its own, so it can report an event loop that is stuck."""
    check_form(address)
    host, _, port = address.rpartition(":")
    with _registry() as registry:
        try:
            server = _Server((host.strip("[]"), int(port)), registry, is_ready)
        except (OSError, UnicodeError):
            problem = f"Cannot serve metrics on {address}; is it in use?"
            raise FailedPrecondition(problem, reason="ADDRESS_IN_USE") from None
        with server:
            threading.Thread(target=server.serve_forever, args=(0.1,), name="metrics", daemon=True).start()
            try:
                yield f"{host}:{server.server_address[1]}"
            finally:
                server.shutdown()


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(
        self, address: tuple[str, int], registry: prometheus.CollectorRegistry, is_ready: Callable[[], bool]
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.registry, self.is_ready, self._loop = registry, is_ready, asyncio.get_running_loop()
        super().__init__(address, _Handler)

    def is_alive(self) -> bool:
        turned = threading.Event()
        self._loop.call_soon_threadsafe(turned.set)
        return turned.wait(_LONGEST_STALL_S)

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.debug("A request for metrics failed", exc_info=True)


class _Handler(prometheus.MetricsHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self.registry = self.server.registry
            super().do_GET()
        elif check := {"/healthz": self.server.is_alive, "/readyz": self.server.is_ready}.get(path):
            self._answer(200 if check() else 503)
        else:
            self._answer(404)

    def _answer(self, status: int) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(f"{self.responses[status][0]}\n".encode())


@contextmanager
def _registry() -> Iterator[prometheus.CollectorRegistry]:
    prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    registry.register(_Readings())
    for metric in metrics.ALL:
        common: dict[str, Any] = {"labelnames": metric.labels, "registry": registry}
        if metric.kind == "histogram":
            metric.instrument = prometheus.Histogram(metric.name, metric.help, buckets=_BUCKETS_S, **common)
        elif metric.kind != "reading":
            kind = prometheus.Counter if metric.kind == "counter" else prometheus.Gauge
            metric.instrument = kind(metric.name, metric.help, **common)
    try:
        yield registry
    finally:
        for metric in metrics.ALL:
            metric.instrument = None


class _Readings(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        for metric in metrics.ALL:
            try:
                values = metric.reader() if metric.reader else {}
            except Exception as error:
                # While the database is down, the other metrics matter most.
                logger.warning("Cannot read %s: %s", metric.name, one_line(str(getattr(error, "orig", error)), 200))
                continue
            if values:
                family = GaugeMetricFamily(metric.name, metric.help, labels=metric.labels)
                for labels, value in values.items():
                    family.add_metric(labels, value)
                yield family
