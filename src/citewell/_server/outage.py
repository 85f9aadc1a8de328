"""Whether a run's language model was down."""

from collections.abc import Iterable

from citewell import v1 as pb

REASON = "MODEL_UNAVAILABLE"


def outage_in(warnings: Iterable[pb.Warning]) -> pb.Warning | None:
    return next((warning for warning in warnings if warning.cause == REASON), None)
