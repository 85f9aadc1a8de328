"""Every metric. A label's values come from the code or the operator's settings, never from a caller."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

Labels = tuple[str, ...]
Reader = Callable[[], Mapping[Labels, float]]


@dataclass(eq=False)
class Metric:
    kind: Literal["counter", "gauge", "histogram", "reading"]
    name: str
    help: str
    labels: Labels = ()
    # prometheus_client's, while metrics are served.
    instrument: Any = None
    reader: Reader | None = None

    def __post_init__(self) -> None:
        ALL.append(self)

    def add(self, amount: float, *labels: str) -> None:
        if self.instrument is not None:
            series = self.instrument.labels(*labels) if labels else self.instrument
            (series.observe if self.kind == "histogram" else series.inc)(amount)

    @contextmanager
    def raised(self, *labels: str) -> Iterator[None]:
        self.add(1, *labels)
        try:
            yield
        finally:
            self.add(-1, *labels)

    @contextmanager
    def read_by(self, reader: Reader) -> Iterator[None]:
        """The reader is called at each scrape, in a thread."""
        self.reader = reader
        try:
            yield
        finally:
            self.reader = None


ALL: list[Metric] = []

RPCS = Metric("counter", "citewell_rpcs_total", "Calls that have ended.", ("server", "method", "code"))
RPC_SECONDS = Metric("histogram", "citewell_rpc_duration_seconds", "Time of a call.", ("server", "method"))
RPCS_OPEN = Metric("gauge", "citewell_rpcs_in_progress", "Calls being served.", ("server", "method"))
RUNS = Metric("reading", "citewell_runs", "Runs that have not ended, on all replicas together.", ("state",))
RUNS_EXECUTING = Metric("gauge", "citewell_runs_executing", "Runs that this process is working on.")
RUNS_ENDED = Metric("counter", "citewell_runs_ended_total", "Runs that this process has ended.", ("state",))
RUN_SECONDS = Metric("histogram", "citewell_run_duration_seconds", "From accepting a run to its end.", ("state",))
QUEUE_SECONDS = Metric("histogram", "citewell_queue_wait_seconds", "From accepting a run to starting it.")
STEP_SECONDS = Metric("histogram", "citewell_step_duration_seconds", "Time of a run's step.", ("stage", "outcome"))
MODEL_SECONDS = Metric(
    "histogram", "citewell_model_call_duration_seconds", "Time of a request to a model.", ("model", "outcome")
)
TOKENS = Metric("counter", "citewell_model_tokens_total", "Tokens read and written by a model.", ("model", "type"))
COST = Metric("counter", "citewell_model_cost_total", "What tokens cost, at the operator's prices.", ("model",))
