"""Which sources of a base a date filter leaves out. They are known before ranking, so that no filter is starved."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.database import Database

from ..store import bases
from ..store.bases import Base
from ..store.tables import passages, sources

_BASES_IN_MEMORY = 64


@dataclass(frozen=True)
class _Dated:
    """The dated sources of a base, by key. A key is never used twice, so those of deleted ones do no harm."""

    revision: int = 0
    stamp: int = 0
    next_passage: int = 0
    times: dict[int, datetime] = field(default_factory=dict)


class Dates:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: OrderedDict[int, _Dated] = OrderedDict()
        self._lock = threading.Lock()

    def excluded(self, base: Base, admits: Callable[[datetime], bool]) -> list[int]:
        """The keys of the sources whose date is not admitted. It blocks."""
        with self._lock:
            known = self._known.get(base.id, _Dated())
        if known.stamp != base.stamp:
            with self._database.reading() as connection:
                known = _caught_up(connection, known, base)
        with self._lock:
            self._known[base.id] = known
            self._known.move_to_end(base.id)
            if len(self._known) > _BASES_IN_MEMORY:
                self._known.popitem(last=False)
        return [key for key, time in known.times.items() if not admits(time)]


def _caught_up(connection: sql.Connection, known: _Dated, base: Base) -> _Dated:
    removed = bases.removed_since(connection, base, known.revision, known.stamp)
    times, start = ({}, 0) if removed is None else (dict(known.times), known.next_passage)
    of_source = (sources.c.tenant == passages.c.tenant) & (sources.c.id == passages.c.source_id)
    query = sql.select(passages.c.source_key, sources.c.data).join_from(passages, sources, of_source)
    query = query.where(passages.c.base_id == base.id, passages.c.number.between(start, base.next_passage - 1))
    for key, data in connection.execute(query.where(passages.c.number == passages.c.source_key)):
        if (source := pb.Source.FromString(data)).HasField("publish_time"):
            times[key] = source.publish_time.ToDatetime(UTC)
    return _Dated(base.revision, base.stamp, base.next_passage, times)
