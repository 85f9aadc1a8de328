"""Keeps the rows of a source's table together. Split over two sections, it would give a chart that lacks a bar."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from citewell import v1 as pb
from citewell._reports.evidence import distinct_quotes, place

_FEWEST_ROWS = 3


def with_tables_joined(findings: Iterable[pb.Finding]) -> list[pb.Finding]:
    """Findings that quote rows of one table become one, with the best one's part and relevance."""
    by_table: dict[object, list[pb.Finding]] = defaultdict(list)
    for number, finding in enumerate(findings):
        by_table[_header(finding) or number].append(finding)
    return [finding for group in by_table.values() for finding in _joined(group)]


def rows_beside(lead: Sequence[pb.Finding], rest: Sequence[pb.Finding]) -> list[pb.Finding]:
    """The rows of the opening that must stand again in the table which the rest of them make."""
    headers = [_header(finding) for finding in rest]
    return [finding for finding in lead if _header(finding) and headers.count(_header(finding)) >= _FEWEST_ROWS - 1]


def _joined(group: list[pb.Finding]) -> list[pb.Finding]:
    table = sorted(distinct_quotes(quote for finding in group for quote in _table(finding)), key=lambda q: q.start)
    if len(group) == 1 or len(table) <= _FEWEST_ROWS:
        return group
    lead_in = max(([q for q in f.quotes if q.kind != pb.BLOCK_KIND_TABLE] for f in group), key=len)
    joined = pb.Finding()
    joined.CopyFrom(max(group, key=lambda finding: finding.relevance))
    del joined.quotes[:]
    joined.quotes.extend([*lead_in, *table])
    return [joined]


def _table(finding: pb.Finding) -> list[pb.Quote]:
    return [quote for quote in finding.quotes if quote.kind == pb.BLOCK_KIND_TABLE]


def _header(finding: pb.Finding) -> tuple[str, int, int] | None:
    """Where its table's header is. A disputed row stays apart, with what disputes it."""
    table = _table(finding)
    return place(table[0]) if len(table) > 1 and not finding.contradicting else None
