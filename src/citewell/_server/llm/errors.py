"""How a model call can end badly."""

from citewell import v1 as pb
from citewell._server import outage
from citewell._server.budgets import Bound, reached_warning
from citewell.errors import FailedPrecondition, Unavailable


class ModelUnavailable(Unavailable):
    """The model gave nothing usable. The caller does the step locally and passes on the warning."""

    reason = outage.REASON

    def warning(self, step: str) -> pb.Warning:
        message = f"The {step} step fell back to working without a model. {self.message}"
        return pb.Warning(reason="MODEL_FALLBACK", message=message, subject=step, cause=self.reason)


class RateLimited(ModelUnavailable):
    """A limit that a call with more patience might have waited out. `wait_s` is what the server named."""

    def __init__(self, message: str, wait_s: float | None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class BudgetReached(ModelUnavailable):
    """Nothing is wrong with the model, but the call cannot be afforded."""

    def __init__(self, bound: Bound) -> None:
        super().__init__(f"The budget for {bound} does not allow another model call.")
        self._bound = bound

    def warning(self, step: str) -> pb.Warning:
        return reached_warning(self._bound)


class ModelMisconfigured(FailedPrecondition):
    """A wrong key, model name or URL. Falling back would hide it from the operator, so the call fails."""

    reason = "MODEL_MISCONFIGURED"


class ReplyCutOff(Exception):
    """The token limit ended a streamed reply. What came before is good, but may stop in mid-sentence."""
