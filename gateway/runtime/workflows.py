"""Marks the functions that may run as child workflows. Importing this does not load DBOS."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.message import Message

if TYPE_CHECKING:
    from .context import RunContext

A = TypeVar("A", bound=Message)
R = TypeVar("R", bound=Message)
Workflow = Callable[["RunContext", A], Coroutine[Any, Any, R]]


def workflow(function: Workflow[A, R]) -> Workflow[A, R]:
    """For a function that `RunContext.child` starts. It gets an argument of its own, which it may change.

    A replay finds a step by its position, so the function must begin its steps in a fixed order.
    """

    @wraps(function)
    async def on_a_copy(context: "RunContext", argument: A) -> R:
        return await function(context, argument.FromString(argument.SerializeToString()))

    return on_a_copy
