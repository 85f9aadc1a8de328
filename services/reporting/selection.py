"""Chooses among findings: no repeats, as many as there is room for, and in what order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import zip_longest

from citewell import v1 as pb
from citewell._reports.evidence import distinct_quotes, place
from citewell._text.terms import count_words

_WORDS_PER_CODE_LINE = 3


def best_first(findings: Iterable[pb.Finding]) -> list[pb.Finding]:
    """What shows the question's premise to be false comes before all else."""
    return sorted(findings, key=lambda finding: (not finding.refutes_premise, -finding.relevance))


def distinct(findings: Iterable[pb.Finding]) -> list[pb.Finding]:
    """Less those that say only what earlier ones say of the same subject.

    Many documents share a sentence such as "This module is trusted", each about its own subject.
    """
    said: set[object] = set()
    kept = []
    for finding in findings:
        points: set[object] = {
            (finding.subject or tuple(q.context) or q.source_id, *q.text.split()) for q in finding.quotes
        }
        points.update(map(place, finding.contradicting))
        if not said.issuperset(points):
            said.update(points)
            kept.append(finding)
    return kept


def length(finding: pb.Finding) -> int:
    return sum(
        _WORDS_PER_CODE_LINE * (quote.text.count("\n") + 1)
        if quote.kind == pb.BLOCK_KIND_CODE
        else count_words(quote.text)
        for quote in finding.quotes
    )


def within_words(findings: Sequence[pb.Finding], words: float) -> list[pb.Finding]:
    """The leading findings that fit, and always the first."""
    chosen: list[pb.Finding] = []
    for finding in findings:
        if not chosen or length(finding) <= words:
            chosen.append(finding)
            words -= length(finding)
    return chosen


def in_reading_order(findings: Sequence[pb.Finding]) -> list[pb.Finding]:
    """Source by source, the most relevant source first, and within each in the order that its author chose."""
    order = {source: n for n, source in enumerate(dict.fromkeys(f.quotes[0].source_id for f in findings))}
    return sorted(findings, key=lambda finding: (order[finding.quotes[0].source_id], finding.quotes[-1].start))


def in_turns(groups: Iterable[Sequence[pb.Finding]]) -> list[pb.Finding]:
    """Each group's first finding, then each one's second, and so on."""
    return [finding for turn in zip_longest(*groups) for finding in turn if finding is not None]


def with_tables_joined(findings: Iterable[pb.Finding]) -> list[pb.Finding]:
    """Rows of one table become one finding, in the first one's place. Split up, they would give a chart with a gap."""
    by_header: dict[object, list[pb.Finding]] = defaultdict(list)
    for number, finding in enumerate(findings):
        rows = _rows(finding)
        # A disputed row stays apart, with what disputes it.
        by_header[place(rows[0]) if len(rows) > 1 and not finding.contradicting else number].append(finding)
    return [_joined(group) if len(group) > 1 else group[0] for group in by_header.values()]


def _joined(group: Sequence[pb.Finding]) -> pb.Finding:
    lead_in = max(([q for q in finding.quotes if q.kind != pb.BLOCK_KIND_TABLE] for finding in group), key=len)
    rows = sorted(distinct_quotes(row for finding in group for row in _rows(finding)), key=lambda row: row.start)
    joined = deepcopy(group[0])
    del joined.quotes[:]
    joined.quotes.extend([*lead_in, *rows])
    return joined


def _rows(finding: pb.Finding) -> list[pb.Quote]:
    return [quote for quote in finding.quotes if quote.kind == pb.BLOCK_KIND_TABLE]
