"""The keys that `citewell keys` makes. Only their hashes are stored."""

import time
from dataclasses import dataclass

import sqlalchemy as sql

from citewell._server.database import Database
from citewell._server.settings import Settings
from citewell.errors import NotFound

from .keys import hash_of, id_of, new_key

metadata = sql.MetaData()

_keys = sql.Table(
    "access_keys",
    metadata,
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("tenant", sql.Text, nullable=False),
    sql.Column("name", sql.Text, nullable=False),
    sql.Column("hash", sql.Text, nullable=False, unique=True),
    sql.Column("create_time_s", sql.BigInteger, nullable=False),
    sql.Column("expire_time_s", sql.BigInteger),
    sql.Column("revoke_time_s", sql.BigInteger),
)
_RECORDS = sql.select(*(column for column in _keys.c if column is not _keys.c.hash))


@dataclass(frozen=True)
class StoredKey:
    id: str
    tenant: str
    name: str
    create_time_s: int
    expire_time_s: int | None
    revoke_time_s: int | None

    @property
    def state(self) -> str:
        if self.revoke_time_s is not None:
            return "revoked"
        return "expired" if self.expire_time_s is not None and self.expire_time_s <= time.time() else "active"


def open_database(settings: Settings) -> Database:
    return Database(settings, "access", metadata)


class KeyStore:
    def __init__(self, settings: Settings) -> None:
        self._database = open_database(settings)

    def create(self, tenant: str, name: str = "", lifetime_s: float | None = None) -> str:
        """A new key. This is the only time that it is known."""
        key, now = new_key(), int(time.time())
        expiry = None if lifetime_s is None else now + int(lifetime_s)
        row = {"id": id_of(key), "tenant": tenant, "name": name, "hash": hash_of(key)}
        with self._database.writing() as connection:
            connection.execute(_keys.insert().values(**row, create_time_s=now, expire_time_s=expiry))
        return key

    def find(self, key: str) -> StoredKey | None:
        return next(iter(self._select(_RECORDS.where(_keys.c.hash == hash_of(key)))), None)

    def any(self) -> bool:
        """Revoked and expired keys count, so that the end of the last one does not open the gateway."""
        return bool(self._select(_RECORDS.limit(1)))

    def all(self, tenant: str | None = None) -> list[StoredKey]:
        query = _RECORDS.order_by(_keys.c.tenant, _keys.c.create_time_s, _keys.c.id)
        return self._select(query.where(_keys.c.tenant == tenant) if tenant else query)

    def revoke(self, key_id: str) -> StoredKey:
        change = _keys.update().where(_keys.c.id == key_id, _keys.c.revoke_time_s.is_(None))
        with self._database.writing() as connection:
            connection.execute(change.values(revoke_time_s=int(time.time())))
        if not (found := self._select(_RECORDS.where(_keys.c.id == key_id))):
            raise NotFound("No stored key has that id; `citewell keys list` shows them.", reason="KEY_NOT_FOUND")
        return found[0]

    def close(self) -> None:
        self._database.close()

    def _select(self, query: sql.Executable) -> list[StoredKey]:
        with self._database.reading() as connection:
            return [StoredKey(*row) for row in connection.execute(query)]
