"""The documents and passages of knowledge bases."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.database import Database
from citewell.errors import one_line

from . import bases, snapshots, tables
from .bases import Base
from .snapshots import Snapshot, batches
from .tables import documents, passages

Stored = tuple[pb.KnowledgeDocument, pb.DocumentChange.ValueType]

_MOST_ALIASES = 8


@dataclass
class Version:
    """One version of a file or page, ready to be stored."""

    document: pb.KnowledgeDocument
    path: str = ""
    snapshots: list[Snapshot] = field(default_factory=list)
    # Store it even if it has the same hash as the stored one.
    force: bool = False
    # Store it even if it is unreadable and the stored one is not.
    always_replace: bool = False


@dataclass
class StoredPassage:
    number: int
    source_key: int
    title: str
    path: str
    passage: pb.Passage


def find_document(connection: sql.Connection, base: Base, uri: str) -> pb.KnowledgeDocument | None:
    data = connection.scalar(sql.select(documents.c.data).filter_by(base_id=base.id, uri=uri))
    return None if data is None else pb.KnowledgeDocument.FromString(data)


def put(database: Database, connection: sql.Connection, base: Base, version: Version) -> Stored:
    base, new = bases.current(connection, base, lock=True), version.document
    old = find_document(connection, base, new.uri)
    document, change = effect(old, version, lambda: _passages_of(connection, base, new.uri))
    if change not in (pb.DOCUMENT_CHANGE_ADDED, pb.DOCUMENT_CHANGE_UPDATED):
        return document, change
    if not old:
        new.create_time.CopyFrom(version.snapshots[0].source.snapshot_time if version.snapshots else new.update_time)
    elif old.HasField("create_time"):
        new.create_time.CopyFrom(old.create_time)
    snapshots.guard(connection, collecting=old is not None)
    if old:
        new.aliases.extend(old.aliases)
        _remove(connection, base, new.uri)
    snapshots.save(database, connection, version.snapshots)
    for batch in batches(list(_passage_rows(base, version))):
        connection.execute(passages.insert(), batch)
    row = {"base_id": base.id, "tenant": base.tenant, "uri": new.uri, "first_passage": base.next_passage}
    row |= {"troubled": bool(new.problem or new.warnings), "data": new.SerializeToString()}
    connection.execute(documents.insert(), row)
    base.next_passage += new.passage_count
    _count(base, new, 1)
    bases.record_change(connection, base, range(0))
    return new, change


def add_alias(connection: sql.Connection, base: Base, uri: str, alias: pb.FolderAlias) -> None:
    if document := find_document(connection, bases.current(connection, base, lock=True), uri):
        document.aliases.append(alias)
        del document.aliases[:-_MOST_ALIASES]
        row = documents.update().filter_by(base_id=base.id, uri=uri)
        connection.execute(row, {"data": document.SerializeToString()})


def effect(
    old: pb.KnowledgeDocument | None, version: Version, old_passages: Callable[[], list[pb.Passage]] = list
) -> Stored:
    """What storing a version does to the stored one."""
    new = version.document
    if old is None:
        return new, pb.DOCUMENT_CHANGE_ADDED
    if not version.force and _state(old) == _state(new):
        return old, pb.DOCUMENT_CHANGE_UNCHANGED
    if old.passage_count and not version.always_replace and (harm := _harm(old, version, old_passages)):
        kept = pb.KnowledgeDocument()
        kept.CopyFrom(old)
        kept.problem = f"{harm.rstrip('.')}. The version stored before is kept."
        return kept, pb.DOCUMENT_CHANGE_KEPT
    return new, pb.DOCUMENT_CHANGE_UPDATED


def _harm(old: pb.KnowledgeDocument, version: Version, old_passages: Callable[[], list[pb.Passage]]) -> str:
    new = version.document
    if not new.passage_count:
        return new.problem or f"{version.path}: the file holds no text"
    if version.force:
        return ""
    left = [passage for snapshot in version.snapshots for passage in snapshot.passages]
    if _are_only_headers(left) and not _are_only_headers(old_passages()):
        return f"{version.path}: the file holds a header and no rows; only --force takes it"
    # As when a file is cut short: what is left of it can still be read.
    if len(new.warnings) > len(old.warnings) and _length(left) < _length(old_passages()):
        return f"{new.warnings[-1].message}; only --force takes the rest"
    return ""


def _are_only_headers(found: Sequence[pb.Passage]) -> bool:
    blocks = (block for passage in found for block in passage.blocks)
    return all(block.kind == pb.BLOCK_KIND_TABLE and block.end <= block.table_header.end for block in blocks)


def _length(found: Sequence[pb.Passage]) -> int:
    return sum(len(passage.text) for passage in found)


def _passages_of(connection: sql.Connection, base: Base, uri: str) -> list[pb.Passage]:
    query = sql.select(documents.c.first_passage, documents.c.data).filter_by(base_id=base.id, uri=uri)
    first, data = connection.execute(query).one()
    count = pb.KnowledgeDocument.FromString(data).passage_count
    return [stored.passage for stored in passages_from(connection, base, first, count)]


def _state(document: pb.KnowledgeDocument) -> tuple[str, str, int]:
    return document.sha256, document.problem, document.retries_left


def _passage_rows(base: Base, version: Version) -> Iterator[dict[str, Any]]:
    first = base.next_passage
    for snapshot in version.snapshots:
        row = {"base_id": base.id, "tenant": base.tenant, "source_id": snapshot.source.id, "source_key": first}
        row |= {"title": one_line(snapshot.source.title, 200), "path": version.path}
        for number, passage in enumerate(snapshot.passages, first):
            yield row | {"number": number, "data": passage.SerializeToString()}
        first += len(snapshot.passages)


def _count(base: Base, document: pb.KnowledgeDocument, sign: int) -> None:
    base.document_count += sign
    base.unreadable_count += sign * bool(document.problem)
    base.passage_count += sign * document.passage_count


def _remove(connection: sql.Connection, base: Base, uri: str) -> bool:
    deletion = documents.delete().filter_by(base_id=base.id, uri=uri)
    row = connection.execute(deletion.returning(documents.c.first_passage, documents.c.data)).first()
    if row is None:
        return False
    document = pb.KnowledgeDocument.FromString(row.data)
    numbers = range(row.first_passage, row.first_passage + document.passage_count)
    _delete_passages(connection, base, numbers)
    _count(base, document, -1)
    base.vector_count -= len(range(numbers.start, min(numbers.stop, base.next_vector)))
    bases.record_change(connection, base, numbers)
    return True


def _delete_passages(connection: sql.Connection, base: Base, numbers: range) -> None:
    chosen = (passages.c.base_id == base.id) & passages.c.number.between(numbers.start, numbers.stop - 1)
    source_ids = set(connection.scalars(passages.delete().where(chosen).returning(passages.c.source_id)))
    snapshots.collect(connection, sorted(source_ids))


def delete_documents(connection: sql.Connection, base: Base, uris: Sequence[str]) -> int:
    base = bases.current(connection, base, lock=True)
    snapshots.guard(connection, collecting=True)
    return sum(_remove(connection, base, uri) for uri in uris)


def delete_base(connection: sql.Connection, base: Base) -> None:
    base = bases.current(connection, base, lock=True)
    snapshots.guard(connection, collecting=True)
    _delete_passages(connection, base, range(base.next_passage))
    connection.execute(tables.bases.delete().filter_by(id=base.id))


def page(
    connection: sql.Connection, base: Base, prefix: str, after: str = "", limit: int | None = None
) -> list[pb.KnowledgeDocument]:
    query = sql.select(documents.c.data).where(documents.c.base_id == base.id, documents.c.uri > after)
    if prefix:
        query = query.where(sql.func.substr(documents.c.uri, 1, len(prefix)) == prefix)
    found = connection.scalars(query.order_by(documents.c.uri).limit(limit))
    return [pb.KnowledgeDocument.FromString(data) for data in found]


def web_pages(connection: sql.Connection, base: Base) -> dict[str, pb.KnowledgeDocument]:
    return {one.uri: one for scheme in ("http://", "https://") for one in page(connection, base, scheme)}


def unreadable(connection: sql.Connection, base: Base, limit: int) -> list[pb.KnowledgeDocument]:
    """The first documents that could not be read at all."""
    with connection.scalars(_select_troubled(base).order_by(documents.c.uri)) as rows:
        found = (document for document in map(pb.KnowledgeDocument.FromString, rows) if document.problem)
        return list(islice(found, min(limit, base.unreadable_count)))


def partly_read(connection: sql.Connection, base: Base, source_uris: Collection[str]) -> list[pb.KnowledgeDocument]:
    """The documents of these sources that have warnings. A source's URI may add a fragment to its document's."""
    uris = {uri for source in source_uris for uri in (source, source.partition("#")[0], source.rpartition("#")[0])}
    query = _select_troubled(base).order_by(documents.c.uri)
    return [
        pb.KnowledgeDocument.FromString(data)
        for batch in batches(sorted(uris))
        for data in connection.scalars(query.where(documents.c.uri.in_(batch)))
    ]


def _select_troubled(base: Base) -> sql.Select[bytes]:
    return sql.select(documents.c.data).where(documents.c.base_id == base.id, documents.c.troubled == sql.true())


def passages_from(connection: sql.Connection, base: Base, start: int, limit: int) -> list[StoredPassage]:
    """The next passages by number, of those that the base had when its row was read."""
    query = _select_passages(base).where(passages.c.number.between(start, base.next_passage - 1))
    return [_stored(row) for row in connection.execute(query.order_by(passages.c.number).limit(limit))]


def passages_numbered(connection: sql.Connection, base: Base, numbers: Collection[int]) -> list[StoredPassage]:
    return [
        _stored(row)
        for batch in batches(sorted(numbers))
        for row in connection.execute(_select_passages(base).where(passages.c.number.in_(batch)))
    ]


def extents(connection: sql.Connection, base: Base, source_ids: Sequence[str] | None = None) -> dict[str, range]:
    """The numbers of the passages of each source that the base holds, of those named or of all."""
    c = passages.c
    query = sql.select(c.base_id, c.source_id, c.source_key, sql.func.count())
    query = query.group_by(c.source_id, c.base_id, c.source_key)
    # With the base in the WHERE clause, SQLite would walk all its passages instead of using the sources' index.
    parts = [c.source_id.in_(batch) for batch in batches([each for each in source_ids or () if each.isalnum()])]
    return {
        source_id: range(key, key + count)
        for part in ([c.base_id == base.id] if source_ids is None else parts)
        for base_id, source_id, key, count in connection.execute(query.where(part))
        if base_id == base.id
    }


def sources_in(connection: sql.Connection, base: Base, source_ids: Collection[str]) -> dict[str, pb.Source]:
    """As this base has them, whichever base or web search stored them first."""
    sources = snapshots.load_sources(connection, source_ids)
    for source in sources.values():
        source.knowledge_base, source.signals.assigned_tier = base.name, base.tier
        del source.providers[:]
    return sources


def numbers_between(connection: sql.Connection, base: Base, first: int, last: int) -> set[int]:
    query = sql.select(passages.c.number).filter_by(base_id=base.id)
    return set(connection.scalars(query.where(passages.c.number.between(first, last))))


def _select_passages(base: Base) -> sql.Select[int, int, str, str, bytes]:
    c = passages.c
    return sql.select(c.number, c.source_key, c.title, c.path, c.data).filter_by(base_id=base.id)


def _stored(row: sql.Row[int, int, str, str, bytes]) -> StoredPassage:
    number, source_key, title, path, data = row
    return StoredPassage(number, source_key, title, path, pb.Passage.FromString(data))
