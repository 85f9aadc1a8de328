"""The bounds of a budget, and how reaching one is told."""

import math
from collections.abc import Iterable
from typing import Literal

from citewell import v1 as pb
from citewell.errors import InvalidArgument

Bound = Literal["tokens", "cost", "time", "pages"]

FIELDS: dict[Bound, str] = {"tokens": "max_tokens", "cost": "max_cost", "time": "max_seconds", "pages": "max_pages"}
REACHED = "BUDGET_REACHED"


def bounds_of(budget: pb.RunBudget | pb.Budget) -> dict[Bound, float]:
    """Those that are set."""
    given = {field.name: value for field, value in budget.ListFields()}
    return {bound: given[name] for bound, name in FIELDS.items() if name in given}


def check_budget(budget: pb.RunBudget) -> None:
    for bound, most in bounds_of(budget).items():
        if not 0 <= most < math.inf:
            raise InvalidArgument(f"{FIELDS[bound]} must be a number from 0 up.", field=f"budget.{FIELDS[bound]}")


def reached_warning(bound: Bound) -> pb.Warning:
    """The same words from every step, so that a run tells them once."""
    effect = (
        "some search results were not read" if bound == "pages" else "some work was left out or done without a model"
    )
    message = f"The budget for {bound} was reached, so {effect}."
    return pb.Warning(reason=REACHED, message=message, subject=bound)


def reached_in(warnings: Iterable[pb.Warning]) -> set[Bound]:
    subjects = {warning.subject for warning in warnings if warning.reason == REACHED}
    return {bound for bound in FIELDS if bound in subjects}


def ending_model_calls(warnings: Iterable[pb.Warning], left: pb.Budget | None = None) -> list[pb.Warning]:
    """One for each bound, reached or with nothing left, that leaves the rest to be done without a model."""
    spent = reached_in(warnings) | {bound for bound, most in bounds_of(left or pb.Budget()).items() if most <= 0}
    return [reached_warning(bound) for bound in FIELDS if bound in spent and bound != "pages"]
