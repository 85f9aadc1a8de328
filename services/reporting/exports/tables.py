"""Shares a page's width among a table's columns."""

from itertools import zip_longest

from .document import Table, plain
from .text import longest_word, width

_PAGE_EMS, _WIDEST_EMS, _WIDEST_WORD_EMS, _PADDING_EMS = 50, 24, 12, 1.5


def column_shares(table: Table) -> list[float]:
    """Each column's part of the whole: room for its longest word, so that no figure is broken, then for the rest."""
    columns = list(zip_longest(*([plain(cell) for cell in row] for row in table.rows), fillvalue=""))
    least = [min(max(2, *map(longest_word, column)), _WIDEST_WORD_EMS) + _PADDING_EMS for column in columns]
    most = [min(max(2, *map(width, column)), _WIDEST_EMS) + _PADDING_EMS for column in columns]
    spare = min(max(_PAGE_EMS - sum(least), 0) / max(sum(most) - sum(least), 1), 1)
    needs = [low + (high - low) * spare for low, high in zip(least, most, strict=True)]
    total = sum(needs)
    return [need / total for need in needs]
