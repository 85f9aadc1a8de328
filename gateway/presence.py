"""Tells a live gateway from a dead one. Each holds a lock that its death releases."""

import hashlib
import sqlite3
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol

import sqlalchemy as sql

from citewell.database import Database
from citewell.settings import Settings

# A restart of the database frees every lock. Live gateways get this long to take theirs again.
_RELOCK_GRACE_S = 10


class Presence(Protocol):
    """Its methods block."""

    def hold(self, executor: str) -> None:
        """Takes this process's lock, or takes it again if it was lost."""

    def is_alive(self, executor: str) -> bool: ...

    def release(self) -> None: ...


def new_executor_id() -> str:
    return uuid.uuid4().hex


def open_presence(settings: Settings, database: Database) -> Presence:
    return _AdvisoryLocks(database.engine) if database.is_postgresql else _FileLocks(settings.home / "gateways")


class _FileLocks:
    """SQLite does the locking: it works on every system, and, unlike flock, a forked child does not inherit it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: tuple[Path, sqlite3.Connection] | None = None

    def hold(self, executor: str) -> None:
        if self._held is None:
            self._folder.mkdir(exist_ok=True)
            path = self._path(executor)
            connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA journal_mode=OFF")
            connection.execute("BEGIN EXCLUSIVE")
            self._held = path, connection

    def is_alive(self, executor: str) -> bool:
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

    def release(self) -> None:
        if self._held:
            path, connection = self._held
            connection.close()
            path.unlink(missing_ok=True)
            self._held = None

    def _path(self, executor: str) -> Path:
        return self._folder / f"{executor}.lock"


class _AdvisoryLocks:
    def __init__(self, engine: sql.Engine) -> None:
        self._engine = engine
        self._session: sql.Connection | None = None
        self._ever_held = False
        self._trust_from = 0.0

    def hold(self, executor: str) -> None:
        if self._session is not None:
            with suppress(sql.exc.DBAPIError):
                self._session.execute(sql.select(1))
                return
            self.release()
        self._session = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            self._session.execute(sql.select(sql.func.pg_advisory_lock(_key(executor))))
        except sql.exc.DBAPIError:
            self.release()
            raise
        if self._ever_held:
            self._trust_from = time.monotonic() + _RELOCK_GRACE_S
        self._ever_held = True

    def is_alive(self, executor: str) -> bool:
        if time.monotonic() < self._trust_from:
            return True
        # Shared, so that two survivors who look at once do not take each other for the owner.
        with self._engine.begin() as connection:
            return not connection.scalar(sql.select(sql.func.pg_try_advisory_xact_lock_shared(_key(executor))))

    def release(self) -> None:
        if self._session is not None:
            # Back in the pool, the connection would go on holding the lock.
            self._session.invalidate()
            self._session.close()
            self._session = None


def _key(executor: str) -> sql.ColumnElement[int]:
    number = int.from_bytes(hashlib.sha256(executor.encode()).digest()[:8], signed=True)
    return sql.literal(number, sql.BigInteger)
