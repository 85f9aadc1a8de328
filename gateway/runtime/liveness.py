"""Tells a live gateway from a dead one, which DBOS does not.

Each holds a lock that its death releases; on PostgreSQL, a freeze too.
"""

import asyncio
import hashlib
import math
import sqlite3
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sql

from citewell._server.database import Database
from citewell._server.settings import Settings
from citewell.errors import Unavailable

from .store.store import Store
from .tasks import repeat

_RENEW_S = 0.5
# A dropped connection or a restart of the database frees a lock too. A live gateway gets this long to take it again.
_RELOCK_GRACE_S = 2
_END_SESSIONS = sql.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = :name AND usename = current_user"
)


class Liveness:
    """This gateway's lease: how long it can be sure that no other has taken its runs."""

    def __init__(self, settings: Settings, store: Store, lease_s: float) -> None:
        self._store, database = store, store.database
        self._locks: _AdvisoryLocks | _FileLocks = (
            _AdvisoryLocks(database, lease_s)
            if database.is_postgresql
            else _FileLocks(settings.home / "gateways", database.name)
        )
        # Keeps a dead gateway out until the transaction ends, and frees the rows that it has locked. False if it lives.
        self.evict = self._locks.evict
        # A thread of its own, so that a busy gateway does not pass for a frozen one.
        self._thread = ThreadPoolExecutor(1, "liveness")
        self._until, self._renewed = 0.0, asyncio.Event()

    async def confirm(self) -> None:
        if time.monotonic() >= self._until:
            await self._renew()

    async def confirmed(self) -> None:
        while time.monotonic() >= self._until:
            self._renewed.clear()
            await self._renewed.wait()

    async def renew_forever(self) -> None:
        await repeat(self._renew, _RENEW_S)

    async def dead(self, executors: Collection[str]) -> list[str]:
        return await asyncio.wrap_future(self._thread.submit(self._locks.dead, executors))

    async def stop(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._locks.release))
        self._thread.shutdown(wait=False)

    async def _renew(self) -> None:
        began = time.monotonic()
        try:
            was_held = await asyncio.wrap_future(self._thread.submit(self._locks.hold))
            if not was_held or time.monotonic() >= self._until:
                # Runs may have been taken meanwhile, and their workflows must hear of it before they go on.
                self._until = 0
                await self._store.refresh()
        except Exception:
            self._until = 0
            raise
        self._until = began + self._locks.lease_s
        self._renewed.set()


class _FileLocks:
    """SQLite does the locking: it works on every system, and, unlike flock, a forked child does not inherit it."""

    lease_s = math.inf

    def __init__(self, folder: Path, executor: str) -> None:
        self._folder, self._executor = folder, executor
        self._held: sqlite3.Connection | None = None

    def hold(self) -> bool:
        if self._held is not None:
            return True
        try:
            self._folder.mkdir(exist_ok=True)
            connection = sqlite3.connect(self._path(self._executor), isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA journal_mode=OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except (OSError, sqlite3.OperationalError):
            raise Unavailable("Cannot write to CITEWELL_HOME; is it full?", reason="DATABASE_UNAVAILABLE") from None
        self._held = connection
        return False

    def dead(self, executors: Collection[str]) -> list[str]:
        return [executor for executor in executors if not self._is_alive(executor)]

    def evict(self, connection: sql.Connection, executor: str) -> bool:
        return True

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._path(self._executor).unlink(missing_ok=True)
            self._held = None

    def _is_alive(self, executor: str) -> bool:
        path = self._path(executor)
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0)) as connection:
                connection.execute("PRAGMA schema_version")
        except sqlite3.OperationalError:
            # Locked, or unreadable for a reason that proves no death.
            return path.exists()
        with suppress(OSError):
            path.unlink()
        return False

    def _path(self, executor: str) -> Path:
        return self._folder / f"{executor}.lock"


class _AdvisoryLocks:
    """PostgreSQL ends the lock's session once it has been silent for the lease, so only its clock counts."""

    def __init__(self, database: Database, lease_s: float) -> None:
        self.lease_s = lease_s
        self._database, self._engine = database, database.open_pool(1)
        self._session: sql.Connection | None = None
        self._free_since: dict[str, float] = {}

    def hold(self) -> bool:
        if self._session is not None:
            with suppress(sql.exc.DBAPIError):
                self._session.exec_driver_sql("SELECT 1")
                return True
            self.release()
        self._free_since = {}
        try:
            with self._database.reporting_outages():
                self._session = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                self._session.exec_driver_sql(f"SET idle_session_timeout = {math.ceil(self.lease_s * 1000):d}")
                self._session.execute(sql.select(sql.func.pg_advisory_lock(_key(self._database.name))))
        except BaseException:
            self.release()
            raise
        return False

    def dead(self, executors: Collection[str]) -> list[str]:
        earlier, self._free_since = self._free_since, {}
        if executors:
            with self._database.reading() as connection:
                free = connection.execute(sql.select(*map(_is_free, executors))).one()
            now = time.monotonic()
            self._free_since = {
                id_: earlier.get(id_, now) for id_, is_free in zip(executors, free, strict=True) if is_free
            }
        return [id_ for id_, since in self._free_since.items() if time.monotonic() - since >= _RELOCK_GRACE_S]

    def evict(self, connection: sql.Connection, executor: str) -> bool:
        if not connection.scalar(sql.select(_is_free(executor))):
            return False
        connection.execute(_END_SESSIONS, {"name": executor})
        return True

    def release(self) -> None:
        if self._session is not None:
            # Back in the pool, the connection would go on holding the lock.
            self._session.invalidate()
            self._session.close()
            self._session = None


def _is_free(executor: str) -> sql.ColumnElement[bool]:
    # Shared, so that two survivors who look at once do not take each other for the owner.
    return sql.func.pg_try_advisory_xact_lock_shared(_key(executor))


def _key(executor: str) -> sql.ColumnElement[int]:
    number = int.from_bytes(hashlib.sha256(executor.encode()).digest()[:8], signed=True)
    return sql.literal(number, sql.BigInteger)
