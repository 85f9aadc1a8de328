"""Shares a page's width among a table's columns."""

from itertools import zip_longest

from .document import Table, plain
from .text import width

_NARROWEST_EMS, _WIDEST_EMS, _PADDING_EMS = 3, 24, 2


def column_shares(table: Table) -> list[float]:
    """Each column's part of the whole, by its longest cell. Long text wraps, so it counts only so far."""
    columns = zip_longest(*([width(plain(cell)) for cell in row] for row in table.rows), fillvalue=0.0)
    needs = [min(max(*column, _NARROWEST_EMS), _WIDEST_EMS) + _PADDING_EMS for column in columns]
    total = sum(needs)
    return [need / total for need in needs]
