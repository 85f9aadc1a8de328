"""Which documents are deleted. Their sources stay stored while runs pin them, so it is read from what the bases hold.

A document's source lives while any base holds it. A version that was replaced lives as long as its document does.
"""

from collections.abc import Collection, Sequence
from datetime import UTC

import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.rpc.calls import current_tenant

from .snapshots import batches, pinned_by
from .tables import bases, documents, passages, pins, sources

# A web page has cuts, and is nobody's to delete.
_IN_NO_BASE = sources.c.cuts.is_(None) & ~sql.exists().where(
    passages.c.source_id == sources.c.id,
    passages.c.tenant == sources.c.tenant,
)


def living(connection: sql.Connection, source_ids: Collection[str]) -> set[str]:
    """Those that are stored and not deleted."""
    query = sql.select(sources.c.id, sql.case((_IN_NO_BASE, sources.c.data))).filter_by(tenant=current_tenant())
    return {
        source_id
        for batch in batches([each for each in source_ids if each.isalnum()])
        for source_id, data in connection.execute(query.where(sources.c.id.in_(batch))).all()
        if data is None or _outlives_its_passages(connection, pb.Source.FromString(data))
    }


def _outlives_its_passages(connection: sql.Connection, source: pb.Source) -> bool:
    """It never was a document, or its document has stood in its base ever since this version was read."""
    if not source.knowledge_base:
        return True
    # A line of a file adds "#" and its id, and either may hold a "#" of its own.
    uris = [source.uri[:end] for end, character in enumerate(f"{source.uri}#") if character == "#"]
    read = source.snapshot_time.ToDatetime(UTC)
    query = _documents([source.knowledge_base], uris).where(bases.c.create_time <= read.timestamp())
    stored = (pb.KnowledgeDocument.FromString(row.data) for row in connection.execute(query).all())
    return any(document.create_time.ToDatetime(UTC) <= read for document in stored)


def _documents(base_names: Sequence[str], uris: Sequence[str]) -> sql.Select[str, bytes]:
    query = sql.select(documents.c.uri, documents.c.data).join_from(bases, documents)
    return query.where(bases.c.tenant == current_tenant(), bases.c.name.in_(base_names), documents.c.uri.in_(uris))


def pinning_runs(connection: sql.Connection, source_id: str) -> list[str]:
    rows = connection.execute(sql.select(pins.c.run_id, pins.c.tenant).filter_by(source_id=source_id))
    return sorted(run_id for run_id, tenant in rows if run_id and tenant == current_tenant())


def find(connection: sql.Connection, request: pb.FindDeletedRequest) -> pb.FindDeletedResponse:
    asked, names = set(request.source_ids), sorted(set(request.knowledge_bases))
    if request.run_id:
        asked.update(pinned_by(connection, request.run_id))
    uris = sorted({uri for uri in request.uris if "\0" not in uri})
    present = {uri for batch in batches(uris) for uri in connection.scalars(_documents(names, batch))}
    unchanged = sql.select(sql.func.count()).where(
        bases.c.tenant == current_tenant(),
        bases.c.name.in_(names),
        bases.c.update_time <= request.start_time.ToMicroseconds() / 1e6,
    )
    return pb.FindDeletedResponse(
        source_ids=sorted(asked - living(connection, asked)),
        uris=sorted(set(request.uris) - present),
        bases_changed=bool(names) and connection.scalar(unchanged) != len(names),
    )
