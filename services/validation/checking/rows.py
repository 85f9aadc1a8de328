"""Finds a cell taken from the wrong row: "Plan A costs 45", where the table gives that to plan B."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._text.markup import table_cells

from .evidence import Excerpt, key_terms
from .outcomes import Difference


@dataclass(frozen=True)
class _Row:
    excerpt: Excerpt
    cells: Sequence[str]
    terms: Sequence[frozenset[str]]

    @property
    def table(self) -> tuple[object, ...]:
        return self.excerpt.span.source_id, self.excerpt.context, len(self.cells)


def from_another_row(said: frozenset[str], nearest: Sequence[Excerpt]) -> Iterator[Difference]:
    """`said` are the statement's terms. It must name exactly one row of the table, by that row's first cell."""
    rows = list(_rows(nearest))
    named = [row for row in rows if row.terms[0] and row.terms[0] <= said]
    for row in named:
        if sum(other.table == row.table for other in named) > 1:
            continue
        about_it = (e for e in nearest if row.terms[0] <= e.terms | key_terms(" ".join(e.context)))
        unfounded = said.difference(*(excerpt.terms for excerpt in about_it))
        for other in (other for other in rows if other.table == row.table):
            for cell, own, theirs in zip(row.cells[1:], row.terms[1:], other.terms[1:], strict=True):
                if theirs <= said and theirs & unfounded and not own <= said:
                    reason = f"That is from the row of “{other.cells[0]}”. The row of “{row.cells[0]}” says “{cell}”."
                    is_figure = any(term.startswith("#") for term in theirs & unfounded)
                    yield Difference(pb.VERDICT_CONTRADICTED, reason, row.excerpt, is_figure)


def _is_row(excerpt: Excerpt | None) -> bool:
    return excerpt is not None and excerpt.verbatim.lstrip().startswith("|")


def _rows(excerpts: Sequence[Excerpt]) -> Iterator[_Row]:
    """Less a first row, which may be a header."""
    for excerpt in excerpts:
        if (
            _is_row(excerpt)
            and _is_row(excerpt.previous)
            and (cells := table_cells(excerpt.verbatim, excerpt.span.markup))
        ):
            yield _Row(excerpt, cells, [key_terms(cell) for cell in cells])
