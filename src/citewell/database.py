"""One way to reach SQLite or PostgreSQL. Each owner has its own tables, named with its own prefix."""

import asyncio
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from citewell.errors import FailedPrecondition
from citewell.migrating import Migration, bring_up_to_date
from citewell.settings import Settings

T = TypeVar("T")

_BUSY_TIMEOUT_S = 60


def database_url(settings: Settings, owner: str) -> sql.URL:
    """Where an owner's tables live: the shared PostgreSQL database, or a SQLite file of its own."""
    if settings.database_url:
        return sql.make_url(settings.database_url.get_secret_value()).set(drivername="postgresql+psycopg")
    try:
        settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise FailedPrecondition(f"Cannot use {settings.home} as CITEWELL_HOME: {error.strerror}.") from None
    return sql.URL.create("sqlite", database=str(settings.home / f"{owner}.db"))


class Database:
    """Transactions are plain functions of a connection; `read` and `write` run them off the event loop."""

    def __init__(
        self, settings: Settings, owner: str, tables: sql.MetaData, migrations: Sequence[Migration] = ()
    ) -> None:
        url = database_url(settings, owner)
        self.is_postgresql = url.get_backend_name() == "postgresql"
        if self.is_postgresql:
            self.engine = sql.create_engine(url, pool_pre_ping=True, hide_parameters=True)
        else:
            self.engine = sql.create_engine(url, connect_args={"timeout": _BUSY_TIMEOUT_S}, hide_parameters=True)
            sql.event.listen(self.engine, "connect", _configure_sqlite)
        # SQLite makes a second writer sleep and poll; a lock hands over at once.
        self._writer = nullcontext() if self.is_postgresql else threading.Lock()
        try:
            with self.writing() as connection:
                self.lock(connection, "citewell-schema")
                bring_up_to_date(connection, owner, tables, migrations)
        except sql.exc.DBAPIError as error:
            self.close()
            raise FailedPrecondition(
                f"Cannot open the database {url.set(query={}).render_as_string()}: {error.orig}",
                reason="DATABASE_UNUSABLE",
            ) from None
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sql.Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        with self._writer, self.engine.begin() as connection:
            if not self.is_postgresql:
                # A transaction that reads first and then writes would fail, not wait, if another process wrote between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    async def read(self, work: Callable[[sql.Connection], T]) -> T:
        def run() -> T:
            with self.reading() as connection:
                return work(connection)

        return await asyncio.to_thread(run)

    async def write(self, work: Callable[[sql.Connection], T]) -> T:
        def run() -> T:
            with self.writing() as connection:
                return work(connection)

        return await asyncio.to_thread(run)

    def insert(self, table: sql.Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return postgresql.insert(table) if self.is_postgresql else sqlite.insert(table)

    def lock(self, connection: sql.Connection, name: str) -> None:
        """Keeps other writers that ask for the same name out until the transaction ends. SQLite has only one."""
        if self.is_postgresql:
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None
    # Switching to WAL ignores the busy timeout, so two processes that open a new file must take turns here.
    give_up = time.monotonic() + _BUSY_TIMEOUT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA foreign_keys=ON")
    # Keys are hashes, so a bulk write touches pages all over; the defaults would write each many times.
    connection.execute("PRAGMA cache_size=-16000")
    connection.execute("PRAGMA wal_autocheckpoint=10000")
