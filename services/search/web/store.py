"""What replicas and processes share: the cache, and whose turn it is at a provider or a host."""

import hashlib
import json
import time
import zlib
from dataclasses import dataclass

import sqlalchemy as sql

from citewell._server.database import Database
from citewell._server.rpc.calls import current_tenant
from citewell._server.settings import Settings

metadata = sql.MetaData()
_cache = sql.Table(
    "web_cache",
    metadata,
    sql.Column("tenant", sql.Text, primary_key=True),
    sql.Column("key", sql.Text, primary_key=True),
    sql.Column("size", sql.Integer, nullable=False),
    sql.Column("stored_at", sql.Double, nullable=False, index=True),
    sql.Column("keep_until", sql.Double, nullable=False),
    sql.Column("value", sql.LargeBinary, nullable=False),
)
# These rows have no tenant: an outside limit is on the operator, whoever asks.
_turns = sql.Table(
    "web_turns",
    metadata,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("next_at", sql.Double, nullable=False),
)

# Begins every key. Rows without it are never served, and are dropped: they may hold a private provider's text.
_GENERATION = "2:"
_ROW_OVERHEAD = 200
_PRUNE_EVERY_S = 3600
_LONGEST_HOLD_S = 24 * 3600


def cache_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Rate:
    per_second: float
    # How many requests may go at once after a quiet time.
    burst: int = 1

    @property
    def slack(self) -> float:
        return (self.burst - 1) / self.per_second


class NoTurn(Exception):
    """The next turn is too far off to wait for."""

    def __init__(self, wait_s: float) -> None:
        self.wait_s = wait_s


def open_database(settings: Settings) -> Database:
    return Database(settings, "web", metadata)


class WebStore:
    def __init__(self, settings: Settings, cache_bytes: int) -> None:
        self._database = open_database(settings)
        self._cache_bytes = cache_bytes
        self._unpruned_bytes = 0
        self._pruned_at = 0.0

    async def get(self, key: str) -> bytes | None:
        if not self._cache_bytes:
            return None
        query = sql.select(_cache.c.value).where(
            _cache.c.tenant == current_tenant(), _cache.c.key == _GENERATION + key, _cache.c.keep_until > time.time()
        )

        def read(connection: sql.Connection) -> bytes | None:
            packed = connection.scalar(query)
            return None if packed is None else zlib.decompress(packed)

        return await self._database.read(read)

    async def put(self, key: str, value: bytes, keep_s: float) -> None:
        if not self._cache_bytes or keep_s <= 0:
            return
        tenant, now = current_tenant(), time.time()

        def write(connection: sql.Connection) -> int:
            packed = zlib.compress(value, 1)
            row = {"size": len(packed) + _ROW_OVERHEAD, "stored_at": now, "keep_until": now + keep_s, "value": packed}
            insert = self._database.insert(_cache).values(tenant=tenant, key=_GENERATION + key, **row)
            update = {name: insert.excluded[name] for name in row}
            connection.execute(insert.on_conflict_do_update(index_elements=["tenant", "key"], set_=update))
            return len(packed) + _ROW_OVERHEAD

        written = await self._database.write(write)
        self._unpruned_bytes += written
        if self._unpruned_bytes > self._cache_bytes / 10 or now - self._pruned_at > _PRUNE_EVERY_S:
            self._unpruned_bytes, self._pruned_at = 0, now
            await self._database.write(self._prune)

    def prune(self) -> None:
        """Blocks."""
        self._pruned_at = time.time()
        with self._database.writing() as connection:
            self._prune(connection)

    def _prune(self, connection: sql.Connection) -> None:
        """Drops what has expired, then the oldest, leaving a tenth free for the writes until the next time."""
        now = time.time()
        self._database.lock(connection, "web-prune")
        connection.execute(sql.delete(_turns).where(_turns.c.next_at < now - 60))
        connection.execute(
            sql.delete(_cache).where((_cache.c.keep_until <= now) | ~_cache.c.key.startswith(_GENERATION))
        )
        total = sql.func.sum(_cache.c.size).over(order_by=_cache.c.stored_at.desc()).label("total")
        newest_first = sql.select(_cache.c.stored_at, total).subquery()
        overflow = sql.select(sql.func.max(newest_first.c.stored_at)).where(
            newest_first.c.total > self._cache_bytes * 0.9
        )
        if (cut := connection.scalar(overflow)) is not None:
            connection.execute(sql.delete(_cache).where(_cache.c.stored_at <= cut))

    async def take_turn(self, name: str, rate: Rate, longest_wait_s: float) -> float:
        """Books the next request and returns the seconds until it may go. Raises NoTurn, and then books nothing."""

        def book(connection: sql.Connection) -> float:
            now, interval = time.time(), 1 / rate.per_second
            insert = self._database.insert(_turns).values(name=name, next_at=now + interval)
            later = sql.case((_turns.c.next_at > now, _turns.c.next_at), else_=now) + interval
            upsert = insert.on_conflict_do_update(index_elements=["name"], set_={"next_at": later})
            turn = connection.execute(upsert.returning(_turns.c.next_at)).scalar_one() - interval - rate.slack
            if turn - now > longest_wait_s:
                raise NoTurn(turn - now)
            return float(turn)

        return max(0.0, await self._database.write(book) - time.time())

    async def hold(self, name: str, rate: Rate, seconds: float) -> None:
        """Gives nobody a turn for a while."""
        until = time.time() + min(seconds, _LONGEST_HOLD_S) + rate.slack
        insert = self._database.insert(_turns).values(name=name, next_at=until)
        upsert = insert.on_conflict_do_update(
            index_elements=["name"], set_={"next_at": until}, where=_turns.c.next_at < until
        )
        await self._database.write(lambda connection: connection.execute(upsert))

    def close(self) -> None:
        self._database.close()
