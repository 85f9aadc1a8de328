"""Vectors in SQLite, a byte for each number, searched exactly in a copy in memory."""

import struct
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sql
from numpy.typing import NDArray

from citewell.database import Database

from ..fulltext.ranking import Match
from ..store import bases
from ..store.bases import Base
from ..store.tables import vectors
from .embedders import Vector
from .stores import check_dimensions

_BASES_IN_MEMORY = 16
_BLOCK = 16_384
# As floats, this many rows still fit the processor's cache.
_STRIDE = 512
_SCALE_BYTES = 4


class _Block:
    """Consecutive vectors. A deleted one keeps its row, with a scale of 0."""

    def __init__(self, rows: Sequence[Any]) -> None:
        numbers, source_keys, blobs = zip(*rows, strict=True)
        self.numbers, self.source_keys = np.array(numbers), np.array(source_keys)
        packed = np.frombuffer(b"".join(blobs), np.int8).reshape(len(rows), -1)
        self.scales = packed[:, :_SCALE_BYTES].copy().view("<f4").ravel()
        self.values = packed[:, _SCALE_BYTES:]

    def cosines(self, queries: NDArray[np.float32]) -> NDArray[np.float32]:
        """A row for each query."""
        result = np.empty((len(self.values), len(queries)), np.float32)
        for start in range(0, len(result), _STRIDE):
            np.matmul(
                self.values[start : start + _STRIDE].astype(np.float32), queries.T, result[start : start + _STRIDE]
            )
        return np.ascontiguousarray(result.T * self.scales, np.float32)

    def best(self, cosines: NDArray[np.float32], limit: int, least: float) -> list[Match]:
        rows = np.flatnonzero(cosines > least)
        if len(rows) > limit:
            rows = rows[np.argpartition(cosines[rows], -limit)[-limit:]]
        return list(map(Match, cosines[rows].tolist(), self.numbers[rows].tolist(), self.source_keys[rows].tolist()))


class _Copy:
    """One base's vectors."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks: list[_Block] = []
        self._revision = self._stamp = self._next_vector = 0

    def blocks(self, database: Database, base: Base) -> list[_Block]:
        with self._lock:
            if (base.stamp, base.next_vector) != (self._stamp, self._next_vector):
                with database.reading() as connection:
                    self._catch_up(connection, bases.current(connection, base))
            return self._blocks

    def _catch_up(self, connection: sql.Connection, base: Base) -> None:
        removed = bases.removed_since(connection, base, self._revision, self._stamp)
        # The last block is read again unless it is full, so that blocks stay few.
        blocks = [] if removed is None else [block for block in self._blocks if len(block.numbers) == _BLOCK]
        for numbers in removed or ():
            for block in blocks:
                block.scales[slice(*np.searchsorted(block.numbers, [numbers.start, numbers.stop]))] = 0
        query = sql.select(vectors.c.number, vectors.c.source_key, vectors.c.vector).filter_by(base_id=base.id)
        query = query.where(vectors.c.number > (int(blocks[-1].numbers[-1]) if blocks else -1))
        blocks += map(_Block, connection.execute(query.order_by(vectors.c.number)).partitions(_BLOCK))
        self._blocks, self._revision, self._stamp = blocks, base.revision, base.stamp
        self._next_vector = base.next_vector


class EmbeddedStore:
    table = vectors

    def __init__(self, database: Database) -> None:
        self._database = database
        self._copies: OrderedDict[int, _Copy] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, vector: Vector) -> bytes:
        unit = _unit(vector)
        scale = max(float(np.abs(unit).max()), 1e-12) / 127
        return struct.pack("<f", scale) + bytes(np.rint(unit / scale).astype(np.int8))

    def prepare(self, connection: sql.Connection, base: Base, dimensions: int) -> None:
        one = connection.scalar(sql.select(vectors.c.vector).filter_by(base_id=base.id).limit(1))
        check_dimensions(base, one and len(one) - _SCALE_BYTES, dimensions)

    def nearest(self, base: Base, queries: Sequence[Vector], limit: int) -> list[list[Match]]:
        units = np.stack([_unit(query) for query in queries])
        found: list[list[Match]] = [[] for _ in queries]
        for block in self._copy(base).blocks(self._database, base):
            check_dimensions(base, block.values.shape[1], units.shape[1])
            for matches, cosines in zip(found, block.cosines(units), strict=True):
                least = matches[-1].score if len(matches) == limit else 0
                matches[:] = sorted(matches + block.best(cosines, limit, least), reverse=True)[:limit]
        return found

    def forget(self, base: Base) -> None:
        with self._lock:
            self._copies.pop(base.id, None)

    def _copy(self, base: Base) -> _Copy:
        with self._lock:
            copy = self._copies.setdefault(base.id, _Copy())
            self._copies.move_to_end(base.id)
            if len(self._copies) > _BASES_IN_MEMORY:
                self._copies.popitem(last=False)
            return copy


def _unit(vector: Vector) -> NDArray[np.float32]:
    array = np.asarray(vector, np.float32)
    return array / np.float32(np.linalg.norm(array) or 1)
