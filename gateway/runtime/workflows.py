"""Marks the functions that may run as child workflows. Importing this does not load DBOS."""

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.message import Message

if TYPE_CHECKING:
    from .context import RunContext

A = TypeVar("A", bound=Message)
R = TypeVar("R", bound=Message)
Workflow = Callable[["RunContext", A], Coroutine[Any, Any, R]]

REGISTERED: dict[str, Workflow[Any, Any]] = {}


def workflow(function: Workflow[A, R]) -> Workflow[A, R]:
    """For a function at module level that `RunContext.child` starts. It must begin its steps in a fixed order."""
    REGISTERED[function.__name__] = function
    return function
