"""The one way in which a service chooses between its model class and its local class."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from google.protobuf.message import Message

from citewell import v1 as pb
from citewell._server.usage import Meter

from .errors import ModelUnavailable, ReplyCutOff
from .session import ModelSession

J = TypeVar("J")
T = TypeVar("T")
R = TypeVar("R", bound=Message)


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """What some work gave, which method did it, and what it cost, failed model calls included."""

    value: T
    method: pb.Method.ValueType
    usage: pb.Usage
    warnings: list[pb.Warning]

    def stamp(self, reply: R) -> R:
        """Adds the usage, the warnings and the method to a reply, as far as it has those fields."""
        told = {"usage": self.usage, "warnings": self.warnings, "method": self.method}
        reply.MergeFrom(type(reply)(**{name: told[name] for name in told if name in reply.DESCRIPTOR.fields_by_name}))
        return reply


async def with_fallback(
    step: str,
    session: ModelSession | None,
    model: Callable[[ModelSession], J],
    local: J,
    work: Callable[[J], Awaitable[T]],
) -> Outcome[T]:
    """Does `work` with the model class, or with the local one if there is no session or the model fails.

    A fallback always warns, and names the `step`. ModelMisconfigured is not caught.

        done = await with_fallback("analysis", session, ModelReader, LocalReader(), lambda reader: reader.read(task))
        return done.stamp(done.value)
    """
    meter, warnings = Meter(), []
    if session is None:
        return Outcome(await work(local), pb.METHOD_LOCAL, meter.usage(), [])
    try:
        return Outcome(await work(model(session)), pb.METHOD_LANGUAGE_MODEL, meter.usage(session.usage), [])
    except ModelUnavailable as failure:
        warnings.append(failure.warning(step))
    except ReplyCutOff:
        warnings.append(ModelUnavailable("The model ran out of tokens.").warning(step))
    return Outcome(await work(local), pb.METHOD_LOCAL, meter.usage(session.usage), warnings)
