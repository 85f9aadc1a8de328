"""Reads a source's table by row and column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from citewell._text.lexicons import words as lexicon
from citewell._text.markup import table_cells

from .evidence import Excerpt, key_terms
from .words import FIGURE, PAUSE, UNIT, YEAR, Word, read_words, spelling


@dataclass(frozen=True)
class Cell:
    row: Excerpt
    column: str
    text: str
    # Whether the claim gives it this value, or another figure.
    agrees: bool = True

    @property
    def reason(self) -> str:
        return f"In the row of “{self.row.cells[0]}”, under “{self.column}”, the table says “{self.text}”."


def addressed_cell(words: Sequence[Word], excerpts: Iterable[Excerpt]) -> Cell | None:
    """The cell that a claim names by its row and its column, if it says nothing more than a value."""
    found, links = [], lexicon("checking.links")
    for cell, corner in _cells(excerpts):
        address = _less(_less([word for word in words if word.kind != PAUSE], cell.row.cells[0]), cell.column)
        if address is None:
            continue
        rest = _less(address, corner) or address
        if (left := _less(rest, cell.text)) is not None and all(word.spelling in links for word in left):
            found.append(cell)
            continue
        stated, given = [word for word in rest if word.spelling not in links], read_words(cell.text)
        if stated and _are_amounts(stated, given) and stated[0].key != given[0].key:
            found.append(Cell(cell.row, cell.column, cell.text, agrees=False))
    # Two rows of one name leave open which is meant.
    return found[0] if len({cell.agrees for cell in found}) == 1 else None


def misplaced_figure(said: frozenset[str], words: Sequence[Word], excerpts: Sequence[Excerpt]) -> Cell | None:
    """A cell that alone gives one of a claim's figures, though the claim does not name its row and its column."""
    elsewhere = {term for e in excerpts for term in (key_terms(f"{e.header} {e.cells[0]}") if e.header else e.terms)}
    cells = [cell for cell, _ in _cells(excerpts)]
    for key in (word.key.replace("-", "").removesuffix("%") for word in words if word.kind in (FIGURE, YEAR)):
        holding = [cell for cell in cells if key not in elsewhere and key in key_terms(cell.text)]
        if holding and not any(key_terms(f"{cell.row.cells[0]} {cell.column}") <= said for cell in holding):
            return holding[0]
    return None


def _cells(excerpts: Iterable[Excerpt]) -> Iterator[tuple[Cell, str]]:
    """Each but the first of its row, with the name of the first column."""
    for row in excerpts:
        columns = table_cells(row.header, row.span.markup)
        if row.whole and len(columns) == len(row.cells) > 1 and columns != row.cells:
            for column, text in zip(columns[1:], row.cells[1:], strict=True):
                yield Cell(row, column, text), columns[0]


def _less(words: list[Word] | None, text: str) -> list[Word] | None:
    """The words without the run that spells the text. None if there is no such run."""
    if words is None or not (wanted := spelling(read_words(text))):
        return None
    for start in (n for n, word in enumerate(words) if wanted.startswith(word.spelling)):
        for end in range(start + 1, min(len(words), start + wanted.count(" ") + 1) + 1):
            if spelling(words[start:end]) == wanted:
                return words[:start] + words[end:]
    return None


def _are_amounts(own: Sequence[Word], theirs: Sequence[Word]) -> bool:
    """Each is one figure, and their units are the same."""
    runs = [(run[0].kind in (FIGURE, YEAR), [word.key for word in run[1:]]) for run in (own, theirs) if run]
    return len(runs) == 2 and runs[0] == runs[1] and runs[0][0] and all(word.kind == UNIT for word in own[1:])
