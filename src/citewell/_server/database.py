"""One way to reach SQLite or PostgreSQL. Each owner has its own tables, named with its own prefix."""

import asyncio
import contextvars
import logging
import math
import os
import sqlite3
import tempfile
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from citewell._server.full_disk import full_disk
from citewell._server.migrating import Migration, bring_up_to_date
from citewell._server.settings import Settings
from citewell.errors import FailedPrecondition, InvalidArgument, Unavailable, one_line

logger = logging.getLogger(__name__)

T = TypeVar("T")

_BUSY_TIMEOUT_S = 60
# As many for reads as for writes, so that writers who wait for a lock hold up no reader.
_THREADS = 4
_LOG_EVERY_S = 10
_SMALLEST_PAGE = 512
_IS_FULL = "Is the disk of CITEWELL_HOME full?"
_ASK_DOCTOR = "`citewell doctor` tells what is damaged, and the way back."
# Without these, a server that vanishes with its connections open is waited for during a quarter of an hour.
_CLIENT_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
# The server ends the session of a frozen process, and so frees the locks that its transaction holds.
_SERVER_TIMEOUTS = "SET idle_in_transaction_session_timeout = '20s'; SET tcp_user_timeout = '20s'"

POOLED = "A connection pooler, such as PgBouncer, is in transaction mode, and Citewell needs sessions."
USE_SESSIONS = "Set its pool_mode to session, or point CITEWELL_DATABASE_URL at PostgreSQL itself."


def database_url(settings: Settings, owner: str) -> sql.URL:
    """Where an owner's tables live: the shared PostgreSQL database, or a SQLite file of its own."""
    if settings.database_url:
        return _postgresql_url(settings.database_url.get_secret_value())
    try:
        settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise FailedPrecondition(f"Cannot use {settings.home} as CITEWELL_HOME: {error.strerror}.") from None
    return sql.URL.create("sqlite", database=str(settings.home / f"{owner}.db"))


def _postgresql_url(text: str) -> sql.URL:
    """In a malformed URL the password passes for the host or the port, which errors quote."""
    with suppress(ValueError, sql.exc.ArgumentError):
        url = sql.make_url(text)
        if "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg")
    raise InvalidArgument(
        "CITEWELL_DATABASE_URL: must be like postgresql://USER:PASSWORD@HOST:PORT/NAME, a password's @ as %40",
        reason="BAD_SETTING",
    )


class Database:
    """Transactions are plain functions of a connection; `read` and `write` run them off the event loop."""

    def __init__(
        self, settings: Settings, owner: str, tables: sql.MetaData, migrations: Sequence[Migration | None] = ()
    ) -> None:
        self.url = url = database_url(settings, owner)
        # Unique to this object. PostgreSQL shows it as the application_name of its sessions.
        self.name = f"citewell-{owner}-{uuid.uuid4().hex}"
        self._readers, self._writers = ThreadPoolExecutor(_THREADS, "read"), ThreadPoolExecutor(_THREADS, "write")
        self._logged_at = -math.inf
        self.is_postgresql = url.get_backend_name() == "postgresql"
        if self.is_postgresql:
            self.engine = self.open_pool(2 * _THREADS, overflow=4)
        else:
            _make_if_missing(Path(url.database or ""))
            self.engine = sql.create_engine(
                url, connect_args={"timeout": _BUSY_TIMEOUT_S}, pool_size=2 * _THREADS, hide_parameters=True
            )
            sql.event.listen(self.engine, "connect", _configure_sqlite)
        # SQLite makes a second writer sleep and poll; a lock hands over at once.
        self._writer = nullcontext() if self.is_postgresql else threading.Lock()
        try:
            if self.is_postgresql and shares_sessions(self.engine):
                raise _pooled()
            with self._transaction() as connection:
                self.lock(connection, "citewell-schema")
                bring_up_to_date(connection, owner, tables, migrations)
        except sql.exc.DBAPIError as error:
            self.close()
            raise FailedPrecondition(
                f"Cannot open the database {url.set(query={}).render_as_string()}: {error.orig}"
                + (f". {_ASK_DOCTOR}" if is_damage(error) else f". {_IS_FULL}" * _is_refused_by_disk(error.orig)),
                reason="DATABASE_UNUSABLE",
            ) from None
        except BaseException:
            self.close()
            raise

    @property
    def parameters(self) -> dict[str, Any]:
        """What psycopg needs to connect."""
        _, of_url = self.url.get_dialect()().create_connect_args(self.url)
        return {**_CLIENT_TIMEOUTS, **of_url, "application_name": self.name}

    def open_pool(self, size: int, overflow: int = 0) -> sql.Engine:
        """More connections to PostgreSQL. The caller disposes of them."""
        engine = sql.create_engine(
            self.url,
            connect_args=self.parameters,
            pool_size=size,
            max_overflow=overflow,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        sql.event.listen(engine, "connect", _configure_postgresql)
        return engine

    def log_outage(self, cause: BaseException) -> None:
        if is_refused := _is_refused_by_disk(cause):
            full_disk.record()
        if time.monotonic() > self._logged_at + _LOG_EVERY_S:
            self._logged_at = time.monotonic()
            logger.warning("The database failed: %s%s", one_line(str(cause), 300), f". {_IS_FULL}" * is_refused)

    @contextmanager
    def reporting_outages(self) -> Iterator[None]:
        """Turns a failure that may pass into Unavailable, on which callers wait and try again. Names lasting ones."""
        try:
            yield
        except sql.exc.SQLAlchemyError as error:
            if is_damage(error):
                logger.error("The database is damaged: %s", one_line(str(getattr(error, "orig", "")), 300))
                raise FailedPrecondition(f"The database is damaged. {_ASK_DOCTOR}", reason="DATABASE_DAMAGED") from None
            # Another client's prepared statement is in the session, or ours is not: the pooler's mode was changed.
            if _state(error) in ("42P05", "26000"):
                raise _pooled() from None
            if not is_outage(error):
                raise
            self.log_outage(getattr(error, "orig", error))
            raise Unavailable(
                "The database cannot be used; is it down, or its disk full?", reason="DATABASE_UNAVAILABLE"
            ) from None

    @contextmanager
    def reading(self) -> Iterator[sql.Connection]:
        with self.reporting_outages(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        with self.reporting_outages(), self._transaction() as connection:
            yield connection

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        with self._writer, self.engine.begin() as connection:
            if not self.is_postgresql:
                # A transaction that reads first and then writes would fail, not wait, if another process wrote between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    async def read(self, work: Callable[[sql.Connection], T]) -> T:
        def run() -> T:
            with self.reading() as connection:
                return work(connection)

        return await asyncio.wrap_future(self._readers.submit(contextvars.copy_context().run, run))

    async def write(self, work: Callable[[sql.Connection], T]) -> T:
        def run() -> T:
            with self.writing() as connection:
                return work(connection)

        return await asyncio.wrap_future(self._writers.submit(contextvars.copy_context().run, run))

    def insert(self, table: sql.Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return postgresql.insert(table) if self.is_postgresql else sqlite.insert(table)

    def lock(self, connection: sql.Connection, name: str) -> None:
        """Keeps other writers that ask for the same name out until the transaction ends. SQLite has only one."""
        if self.is_postgresql:
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))

    def close(self) -> None:
        for threads in (self._readers, self._writers):
            threads.shutdown(wait=False, cancel_futures=True)
        self.engine.dispose()


def is_emptied(path: Path) -> bool:
    """SQLite would take such a file for a new database, and a gateway would then ask for no key."""
    return path.is_file() and path.stat().st_size < _SMALLEST_PAGE


def _make_if_missing(path: Path) -> None:
    """A new file appears with its first page, so that an empty one is always one that has lost its data."""
    if is_emptied(path):
        raise FailedPrecondition(f"The database {path} has been emptied. {_ASK_DOCTOR}", reason="DATABASE_DAMAGED")
    # SQLite discards the log of a removed database only if it makes the new one itself.
    if os.path.lexists(path) or os.path.lexists(f"{path}-wal"):
        return
    try:
        with tempfile.TemporaryDirectory(prefix=".new-", dir=path.parent) as folder:
            with closing(sqlite3.connect(draft := Path(folder) / path.name)) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
            # Another process was first, or the file system has no links and SQLite is left to make it.
            with suppress(OSError):
                os.link(draft, path)
    except (OSError, sqlite3.Error) as error:
        hint = f". {_IS_FULL}" * _is_refused_by_disk(error)
        raise FailedPrecondition(
            f"Cannot open the database {path}: {error}{hint}", reason="DATABASE_UNUSABLE"
        ) from None


def is_outage(error: BaseException) -> bool:
    """Whether the database is away, busy or full, so that the same statement may work later."""
    if not isinstance(error, sql.exc.DBAPIError):
        return isinstance(error, sql.exc.TimeoutError)
    # 25006: after a failover, the old address may lead to a standby. 54: past a limit. 58P01: no such file.
    state = _state(error)
    if error.connection_invalidated or state == "25006":
        return True
    is_wrong = (
        state.startswith(("54", "58P01")) or getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    )
    return isinstance(error, sql.exc.OperationalError) and not is_wrong


def is_damage(error: BaseException) -> bool:
    code = _sqlite_code(getattr(error, "orig", None))
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or _state(error) in ("XX001", "XX002")


def _is_refused_by_disk(cause: BaseException | None) -> bool:
    return _sqlite_code(cause) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _sqlite_code(cause: BaseException | None) -> int:
    """Without the bits that extend it."""
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF


def _state(error: BaseException) -> str:
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def shares_sessions(engine: sql.Engine) -> bool:
    """Whether a pooler hands a PostgreSQL session from client to client, which breaks locks and notifications."""
    with engine.connect() as first:
        # A pooler greets its clients with a process id of its own making.
        greeting: Any = first.connection.driver_connection
        if greeting.info.backend_pid == (before := _session_of(first)):
            return False
        with engine.connect() as second:
            seen = [(_session_of(first), _session_of(second)) for _ in range(2)]
    return any(ours != before or theirs == before for ours, theirs in seen)


def _session_of(connection: sql.Connection) -> int:
    autocommitting = connection.execution_options(isolation_level="AUTOCOMMIT")
    with autocommitting.begin():
        return int(autocommitting.exec_driver_sql("SELECT pg_backend_pid()").scalar_one())


def _pooled() -> FailedPrecondition:
    return FailedPrecondition(f"{POOLED} {USE_SESSIONS}", reason="DATABASE_POOLED")


def _configure_postgresql(connection: Any, _record: Any) -> None:
    connection.execute(_SERVER_TIMEOUTS)
    connection.commit()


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
