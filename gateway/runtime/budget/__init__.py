"""Holds a run to its budget.

The ledger and its clock are consulted only inside steps. What comes of that is in a step's recorded result, with a
BUDGET_REACHED warning, and the workflow goes by that alone. So a replay takes the same way.
"""

from .calls import metered, streaming, within_budget
from .ledger import BudgetSettings, Ledger, has_small_share, out_of_time, reason_to_stop

__all__ = [
    "BudgetSettings",
    "Ledger",
    "has_small_share",
    "metered",
    "out_of_time",
    "reason_to_stop",
    "streaming",
    "within_budget",
]
