"""Looks at the stored data. It only reads, so it does without Database, which would create and migrate."""

import math
import os
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

import sqlalchemy as sql

from citewell.database import database_url
from citewell.errors import InvalidArgument
from citewell.gateway.storage.migrations import MIGRATIONS as GATEWAY_MIGRATIONS
from citewell.llm.embeddings import EmbeddingSettings
from citewell.local_models import EMBEDDERS, LocalModelSettings, is_ready
from citewell.migrating import formats
from citewell.services.search.store.migrations import MIGRATIONS as SEARCH_MIGRATIONS
from citewell.settings import GATEWAY, Settings

from .checks import Check, Outcome, fault, note, ok

_FORMATS = {GATEWAY: len(GATEWAY_MIGRATIONS) + 1, "search": len(SEARCH_MIGRATIONS) + 1, "web": 1, "access": 1}
_OLDEST_POSTGRESQL = 14
_FULL_BYTES, _LOW_BYTES = 100e6, 1e9
_STORED = f"SELECT owner, version FROM {formats.name}"


def checks(timeout_s: float) -> Iterator[Check]:
    settings = Settings.load()
    if settings.database_url:
        yield Check.blocking("database", partial(_postgresql, settings, timeout_s))
    else:
        yield Check.blocking("database", partial(_sqlite, settings.home, timeout_s))
    yield Check.blocking("disk", partial(_disk, settings.home))


def _sqlite(home: Path, timeout_s: float) -> Outcome:
    stored: dict[str, int] = {}
    for path in filter(os.path.exists, (home / f"{owner}.db" for owner in _FORMATS)):
        # With no log beside it nobody has it open, and even a reader would leave one behind.
        mode = "mode=ro" if path.with_suffix(".db-wal").exists() else "immutable=1"
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=timeout_s)) as connection:
                if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [formats.name]).fetchone():
                    stored |= dict(connection.execute(_STORED))
        except sqlite3.Error as error:
            return fault(f"Cannot read {path}: {error}.", "Check its permissions, or restore it from a backup.")
        if not os.access(path, os.W_OK):
            return fault(f"Cannot write to {path}.", "Give this user the right to, or set another CITEWELL_HOME.")
    return _with_formats(f"SQLite {sqlite3.sqlite_version}", stored)


def _postgresql(settings: Settings, timeout_s: float) -> Outcome:
    try:
        url = database_url(settings, GATEWAY)
    except InvalidArgument:
        remedy = "Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with an @ in the password as %40."
        return fault("CITEWELL_DATABASE_URL is malformed.", remedy)
    limits = {"connect_timeout": math.ceil(timeout_s), "tcp_user_timeout": round(timeout_s * 1000)}
    engine = sql.create_engine(url, connect_args=limits, poolclass=sql.NullPool)
    try:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"SET LOCAL statement_timeout = {round(timeout_s * 1000)}")
            return _look_inside(connection)
    except sql.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
        return fault(f"Cannot use PostgreSQL: {cause}.", _remedy(cause))


def _remedy(cause: str) -> str:
    if any(word in cause for word in ("password", "role", "permission", "pg_hba")):
        return "Check the user and password in CITEWELL_DATABASE_URL, and that user's rights."
    if "does not exist" in cause:
        return "Create it with CREATE DATABASE, or correct its name in CITEWELL_DATABASE_URL."
    return "Start the server, or correct the host and port in CITEWELL_DATABASE_URL."


def _look_inside(connection: sql.Connection) -> Outcome:
    major, read_only, may_create, has_tables, size, vector, offered = connection.exec_driver_sql(
        "SELECT current_setting('server_version_num')::int / 10000, current_setting('transaction_read_only')::bool,"
        " has_database_privilege(current_database(), 'CREATE') AND has_schema_privilege(current_schema(), 'CREATE'),"
        f" to_regclass('{formats.name}') IS NOT NULL, pg_size_pretty(pg_database_size(current_database())),"
        " (SELECT extversion FROM pg_extension WHERE extname = 'vector'),"
        " EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector')"
    ).one()
    name = f"PostgreSQL {major}"
    if major < _OLDEST_POSTGRESQL:
        return fault(f"{name} is too old.", f"Upgrade it to {_OLDEST_POSTGRESQL} or later.")
    if read_only:
        return fault(f"{name} is read-only.", "Point CITEWELL_DATABASE_URL at the primary.")
    if not (may_create or has_tables):
        return fault(f"{name} does not let this user create tables.", "Make the user the owner of the database.")
    stored = {row.owner: row.version for row in connection.execute(formats.select())} if has_tables else {}
    pgvector = f"pgvector {vector}" if vector else "pgvector available" if offered else "no pgvector"
    outcome = _with_formats(f"{name}, {size}, {pgvector}", stored)
    if offered or outcome.status == "fault":
        return outcome
    local = LocalModelSettings.load()
    is_needed = EmbeddingSettings.load().model or is_ready(EMBEDDERS[local.local_embedder], local)
    return (fault if is_needed else note)(outcome.detail, "To search by meaning, install pgvector on the server.")


def _with_formats(name: str, stored: Mapping[str, int]) -> Outcome:
    ours = {owner: version for owner, version in stored.items() if owner in _FORMATS}
    for owner, version in ours.items():
        if version > _FORMATS[owner]:
            problem = f"{name}; the {owner} data has format {version}, and this Citewell reads up to {_FORMATS[owner]}."
            return fault(problem, "Upgrade Citewell, or restore a backup.")
    if older := [owner for owner, version in ours.items() if version < _FORMATS[owner]]:
        remedy = "Take a backup, then run `citewell migrate`; the next start would migrate it too."
        return note(f"{name}; the {' and '.join(older)} data has an older format.", remedy)
    return ok(f"{name}; {'the format is current' if ours else 'no data yet'}.")


def _disk(home: Path) -> Outcome:
    nearest = next(filter(os.path.exists, (home, *home.parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return fault(f"Cannot write to {home}.", "Set CITEWELL_HOME to a folder that this user may write to.")
    free = shutil.disk_usage(nearest).free
    detail = f"{free / 1e9:,.1f} GB free for {home}."
    if free >= _LOW_BYTES:
        return ok(detail)
    return (fault if free < _FULL_BYTES else note)(detail, "Free some space, or set CITEWELL_RETENTION_DAYS.")
