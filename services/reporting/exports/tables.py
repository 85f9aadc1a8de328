"""Fits a table to the width of a page, so that no figure is broken across lines."""

from collections.abc import Iterator
from itertools import zip_longest

from .document import Table, plain
from .text import longest_word, width

_PAGE_EMS, _WIDEST_EMS, _WIDEST_WORD_EMS, _PADDING_EMS = 50, 24, 16, 1.5


def fitted(table: Table) -> Iterator[tuple[Table, list[float]]]:
    """Tables that fit, with each column's share of the width. Each one after the first repeats the first column."""
    columns = list(zip_longest(*([plain(cell) for cell in row] for row in table.rows), fillvalue=""))
    most = [min(max(2, *map(width, column)), _WIDEST_EMS) + _PADDING_EMS for column in columns]
    words = [min(max(2, *map(longest_word, column)), _WIDEST_WORD_EMS) + _PADDING_EMS for column in columns]
    least = [max(word, whole / 3) for word, whole in zip(words, most, strict=True)]
    groups = [[0]]
    for index in range(1, len(columns)):
        if sum(least[each] for each in (*groups[-1], index)) > _PAGE_EMS:
            groups.append([0])
        groups[-1].append(index)
    for group in groups:
        rows = [[row[index] if index < len(row) else [] for index in group] for row in table.rows]
        yield Table(table.has_header, rows), _shares([least[i] for i in group], [most[i] for i in group])


def _shares(least: list[float], most: list[float]) -> list[float]:
    spare = min((_PAGE_EMS - sum(least)) / max(sum(most) - sum(least), 1), 1)
    needs = [low + (high - low) * spare for low, high in zip(least, most, strict=True)]
    return [need / sum(needs) for need in needs]
