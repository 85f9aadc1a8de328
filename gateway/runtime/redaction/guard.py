"""Watches for documents that are deleted while a run is under way. It goes on, unless it would quote one."""

from collections.abc import Iterable
from dataclasses import replace

from citewell import v1 as pb
from citewell._server.rpc.calls import outgoing
from citewell.errors import FailedPrecondition, Unavailable

from .. import events
from ..services import Services, retrying
from ..store.entries import Entry
from .redaction import DELETED

_DRAWN_FROM_SOURCES = (
    pb.EVENT_KIND_SEARCH,
    pb.EVENT_KIND_THINK,
    pb.EVENT_KIND_SECTION,
    pb.EVENT_KIND_ROW,
    pb.EVENT_KIND_ANSWER,
    pb.EVENT_KIND_WARNING,
)
_WARNING = pb.Warning(reason=DELETED, message="A document that the run had found was deleted meanwhile.")


async def guarded(services: Services, run: pb.ResearchRun, entry: Entry, quoted: Iterable[str] = ()) -> Entry:
    """What to store for the entry. A refinement, which may keep old quotes, names the sources of its new ones."""
    request = pb.FindDeletedRequest(run_id=run.id, source_ids=quoted)
    has_documents = run.request.scope.knowledge_bases or run.refinement.scope.knowledge_bases or request.source_ids
    if not (has_documents and (entry.reports or any(event.kind in _DRAWN_FROM_SOURCES for _, event in entry.events))):
        return entry
    try:
        found: pb.FindDeletedResponse = await retrying(
            lambda: services.search.FindDeleted(request, **outgoing(services.settings.step_timeout_s)),
            services.settings.patience_s,
            "search",
            outwait_database=True,
        )
    except Unavailable as outage:
        return Entry([events.failed(outage)], steps=entry.steps)
    if not found.source_ids:
        return entry
    streamed = (
        citation.source_id
        for _, event in entry.events
        for citation in (*event.answer.citations, *event.section.citations, *event.row.citations)
    )
    if set(found.source_ids).intersection(request.source_ids if run.HasField("refinement") else streamed):
        message = "The report would quote a document that was deleted while it was being made. Ask again."
        return Entry([events.failed(FailedPrecondition(message, reason=DELETED))], steps=entry.steps)
    # From this warning on, open streams are redacted too.
    return replace(entry, events=[*events.warned([_WARNING]), *entry.events])


def newly_quoted(entry: Entry, *earlier: pb.Report) -> set[str]:
    """The documents of which the entry's reports cite more than these do."""
    known = {(each.source_id, each.start, each.end) for report in earlier for each in report.citations}
    documents = {source.id for report in entry.reports for source in report.sources if source.knowledge_base}
    cited = {(each.source_id, each.start, each.end) for report in entry.reports for each in report.citations}
    return {source_id for source_id, _, _ in cited - known} & documents
