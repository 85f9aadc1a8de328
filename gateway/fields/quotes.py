"""The quotes under a value, as sentences. Rows of a table stay a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._text.markup import table_cells

from ..writing import Checked
from ..writing.quoting import quoted


def quoted_chain(chain: Iterable[pb.Finding]) -> Iterator[Checked]:
    """Each quote once. A finding has a table's header before its rows, and rows under one header come together."""
    blocks: dict[object, dict[object, pb.Quote]] = {}
    for link in chain:
        for _, group in groupby(link.quotes, key=_block_of):
            quotes = list(group)
            blocks.setdefault(place(quotes[0]), {}).update({place(quote): quote for quote in quotes})
    for block in blocks.values():
        header, *rows = block.values()
        # Markdown has no table without a header, so a lone row goes on in the paragraph.
        yield from _table(header, rows) if rows else [quoted(header)]


def _block_of(quote: pb.Quote) -> object:
    if quote.kind != pb.BLOCK_KIND_TABLE:
        return place(quote)
    return quote.source_id, tuple(quote.context), len(_cells(quote))


def _table(header: pb.Quote, rows: Sequence[pb.Quote]) -> Iterator[Checked]:
    yield _row(pb.LAYOUT_TABLE_HEADER, header)
    for row in rows:
        yield _row(pb.LAYOUT_TABLE_ROW, header, row)


def _row(layout: pb.Layout.ValueType, *quotes: pb.Quote) -> Checked:
    cells = _cells(quotes[-1])
    return replace(
        quoted(quotes[-1]), draft=pb.Draft(text=" | ".join(cells), layout=layout, cells=cells, quotes=quotes)
    )


def _cells(quote: pb.Quote) -> list[str]:
    """A header's quote may hold the rule under it."""
    return table_cells(quote.text.partition("\n")[0], quote.markup)
