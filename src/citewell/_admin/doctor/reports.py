"""Checks the stored reports as `citewell audit` checks a bundle. Their sources are in another owner's tables."""

import sqlalchemy as sql

from citewell import v1 as pb
from citewell._reports.bundle.audit import check_sentences
from citewell.gateway.runtime.store.tables import reports
from citewell.services.search.store.tables import snapshots

from .contents import Damage, rows


class SourcesLost(Damage):
    """The fault is in search's data, and not in the reports."""


def check_reports(gateway: sql.Connection, search: sql.Connection | None, give_up: float) -> None:
    """Raises Damage or TimeoutError. Without `search`, the quotes are not checked."""
    orphans: set[str] = set()
    for run_id, tenant, data in rows(
        gateway, sql.select(reports.c.run_id, reports.c.tenant, reports.c.report), give_up
    ):
        report = pb.Report.FromString(data)
        # The oldest reports do not say where a sentence stands in their text.
        if any(sentence.markdown_end for sentence in report.sentences) and any(check_sentences(report)):
            raise Damage(f"a sentence of run {run_id} does not match its report's text or its quotes")
        if search is None:
            continue
        snapshot_of = {source.id: source.snapshot_id for source in report.sources}
        for source_id in {citation.source_id for citation in report.citations}:
            query = sql.select(snapshots.c.text).filter_by(tenant=tenant, id=snapshot_of.get(source_id, ""))
            if (stored := search.scalar(query)) is None:
                orphans.add(run_id)
                continue
            text = stored.decode()
            if any(one.quote != text[one.start : one.end] for one in report.citations if one.source_id == source_id):
                raise Damage(f"a quote of run {run_id} does not match its source's text")
    if orphans:
        more = f" and {len(orphans) - 1:,} more" if len(orphans) > 1 else ""
        raise SourcesLost(f"it lacks sources that are cited by run {min(orphans)}{more}")
