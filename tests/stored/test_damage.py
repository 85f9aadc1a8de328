"""`doctor` finds damaged data and a pooler that shares sessions, and its way back works."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sql

from citewell import v1 as pb
from citewell._admin.doctor import examine
from citewell._cli import main
from citewell._server.settings import Settings
from citewell.errors import FailedPrecondition
from citewell.gateway.runtime.store.store import Store
from citewell.gateway.runtime.store.tables import reports
from citewell.services.search.store.tables import open_database
from tests.search.conftest import running, shared_parsers  # noqa: F401
from tests.search.helpers import on_one_loop, refused
from tests.stored.test_fixtures import recorded_calls  # noqa: F401
from tests.support.postgres import AS_NOBODY, database_url, postgres_server, postgres_url  # noqa: F401
from tests.support.suite import run_command, suite_in_process
from tests.support.tools import missing

pytestmark = on_one_loop

FILES = {f"{n}.md": f"Otter number {n} swims in the river." for n in range(5)}


async def doctor(check: str = "database", timeout_s: float = 60) -> str:
    outcome = dict(await examine("", ["database"], timeout_s))[check]
    return f"{outcome.status}: {outcome.detail} {outcome.remedy}"


def overwrite_table(path: Path, table: str) -> None:
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = connection.execute(query, [table]).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


@pytest.mark.parametrize(
    ("owner", "table", "advice"),
    [
        ("search", "search_passages", "add the documents again"),
        ("gateway", "gateway_events", "from a backup"),
        ("access", "access_keys", "make new keys"),
        ("web", "web_cache", "only a cache"),
    ],
)
async def test_a_damaged_page_is_found_in_each_database(home, owner, table, advice):
    assert await asyncio.to_thread(main, ["migrate"]) == 0
    assert (await doctor()).startswith("ok:")
    overwrite_table(home / f"{owner}.db", table)
    line = await doctor()
    assert line.startswith(f"fault: {home / owner}.db is damaged") and advice in line


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        ("DELETE FROM search_passages WHERE number = 2", "'kb' has lost or gained rows"),
        ("UPDATE search_snapshots SET text = (SELECT data FROM search_documents LIMIT 1)", "does not match its hash"),
        ("DELETE FROM search_sources", "does not match its source"),
        ("UPDATE search_documents SET data = (SELECT text FROM search_snapshots LIMIT 1)", "cannot be decoded"),
        ("DROP TABLE search_pins", "search_pins is missing"),
    ],
)
async def test_harm_that_the_database_cannot_see_is_found(running, database_url, harm, words):  # noqa: F811
    async with running() as service:
        await service.create(files=FILES)
        assert "sources match their hashes" in await doctor()
        assert "Raise --timeout" in await doctor(timeout_s=1e-9)
    with closing(open_database(Settings.load())) as database, database.writing() as connection:
        connection.exec_driver_sql(harm)
    line = await doctor()
    assert line.startswith("fault:") and words in line and "backup" in line


async def test_a_search_names_the_damage_and_an_emptied_database_is_noticed(running, home):  # noqa: F811
    async with running() as service:
        await service.create(files=FILES)
    overwrite_table(home / "search.db", "search_passages")
    async with running() as service, refused("FAILED_PRECONDITION", "citewell doctor", reason="DATABASE_DAMAGED"):
        await service.find("otter")
    (home / "search.db").write_bytes(b"")
    assert "search.db is damaged: it is empty" in await doctor()


@pytest.mark.parametrize("owner", ["search", "gateway", "access"])
async def test_an_emptied_file_is_found_and_never_taken_for_a_new_one(home, capsys, owner):
    assert await asyncio.to_thread(main, ["migrate"]) == 0
    (home / f"{owner}.db").write_bytes(b"")
    assert await asyncio.to_thread(main, ["migrate"]) == 1 and "citewell doctor" in capsys.readouterr().err
    line = await doctor()
    assert line.startswith(f"fault: {home / owner}.db is damaged: it is empty") and "from a backup" in line


async def test_a_removed_search_database_is_found_unless_search_is_elsewhere(home, monkeypatch):
    assert await asyncio.to_thread(main, ["migrate"]) == 0
    (home / "search.db").unlink()
    assert (await doctor()).startswith(f"fault: {home / 'search.db'} is missing")
    monkeypatch.setenv("CITEWELL_SEARCH_ADDRESS", "search.invalid:50062")
    line = await doctor()
    assert line.startswith("ok:") and "sources" not in line


@pytest.mark.slow
async def test_reports_are_checked_against_their_text_and_their_sources(database_url, tmp_path):  # noqa: F811
    (notes := tmp_path / "otters.md").write_text("# Otters\n\nSea otters eat urchins and crabs.")
    async with suite_in_process() as gateway:
        run = (await gateway.ask("What do sea otters eat?", docs=notes)).run
    assert "quotes match their sources" in await doctor()
    with closing(Store(Settings.load()).database) as database:
        with database.reading() as connection:
            good = connection.scalar(sql.select(reports.c.report))
        for data, words in (
            (good.replace(b"crabs", b"clams"), "a quote"),
            (good.replace(b"eat", b"ate", 2), "a sentence"),
        ):
            with database.writing() as connection:
                connection.execute(reports.update().values(report=data))
            line = await doctor()
            assert line.startswith("fault:") and "gateway" in line and f"{words} of run {run.id}" in line
        with database.writing() as connection:
            connection.execute(reports.update().values(report=good))
    with closing(open_database(Settings.load())) as database, database.writing() as connection:
        for table in ("bases", "pins", "sources", "snapshots"):
            connection.exec_driver_sql(f"DELETE FROM search_{table}")
    line = await doctor()
    assert line.startswith("fault:") and f"cited by run {run.id}" in line and "backup" in line


async def test_one_wrong_byte_in_an_index_is_found_and_the_next_start_mends_it(running, home):  # noqa: F811
    async with running() as service:
        await service.create(files=FILES)
    assert (await doctor("indexes")).startswith("ok:")
    terms = max(home.glob("indexes/*/*.fieldnorm"), key=lambda path: path.stat().st_size)
    data = terms.read_bytes()
    terms.write_bytes(bytes([data[0] ^ 1]) + data[1:])
    assert (await doctor("indexes")).startswith("fault: 1 of 1")
    async with running() as service:
        assert len(await service.find("otter")) == 5
    assert (await doctor("indexes")).startswith("ok:")


@pytest.mark.slow
async def test_the_way_back_without_a_backup_keeps_the_reports(home, tmp_path):
    (notes := tmp_path / "otters.md").write_text("# Otters\n\nSea otters eat urchins and crabs.")
    async with suite_in_process() as gateway:
        first = await gateway.ask("What do sea otters eat?", docs=notes)
    overwrite_table(home / "search.db", "search_passages")
    assert "Move search.db* away" in await doctor()
    for path in home.glob("search.db*"):
        path.rename(tmp_path / path.name)
    async with suite_in_process() as gateway:
        assert "urchins" in (await gateway.get(first.run.id)).report.markdown
        assert (await gateway.ask("What do sea otters eat?", docs=notes)).run.state == pb.RUN_STATE_SUCCEEDED
    assert (await doctor()).startswith("ok:")


@contextmanager
def pgbouncer(url: str, mode: str, round_robin: int = 0):
    """The URL of the same database, through a real pooler."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or missing("pgbouncer")
    target = sql.make_url(url)
    with tempfile.TemporaryDirectory(prefix="citewell-pool-") as folder:
        (settings := Path(folder) / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={target.query['host']} user={target.username}\n[pgbouncer]\nauth_type = any\n"
            f"unix_socket_dir = {folder}\nlisten_port = 5432\npool_mode = {mode}\ndefault_pool_size = 60\n"
            f"server_round_robin = {round_robin}\n"
        )
        prefix = []
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            prefix = [sys.executable, "-ISc", AS_NOBODY]
        with subprocess.Popen([*prefix, program, "-q", settings]) as process:
            try:
                while process.poll() is None and not (Path(folder) / ".s.PGSQL.5432").exists():
                    time.sleep(0.01)
                yield url.replace(str(target.query["host"]), folder)
            finally:
                process.kill()


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "round_robin"), [("transaction", 0), ("transaction", 1), ("statement", 0)])
async def test_a_pooler_that_shares_sessions_is_named(postgres_url, monkeypatch, tmp_path, mode, round_robin):  # noqa: F811
    (notes := tmp_path / "otters.md").write_text("Sea otters eat urchins.")
    with pgbouncer(postgres_url, mode, round_robin) as url:
        monkeypatch.setenv("CITEWELL_DATABASE_URL", url)
        for _ in range(3):
            line = await doctor()
            assert line.startswith("fault:") and f"{mode} " in line and "pool_mode to session" in line
        result = await run_command("ask", "What do sea otters eat?", "--docs", notes)
    assert result.returncode == 1 and "pool" in result.stderr and "Internal" not in result.stderr


@pytest.mark.slow
async def test_a_pooler_in_session_mode_works(postgres_url, monkeypatch, tmp_path):  # noqa: F811
    (notes := tmp_path / "otters.md").write_text("Sea otters eat urchins.")
    with pgbouncer(postgres_url, "session") as url:
        monkeypatch.setenv("CITEWELL_DATABASE_URL", url)
        assert "urchins" in (await run_command("ask", "What do sea otters eat?", "--docs", notes)).stdout
        assert not (await doctor()).startswith("fault:")


async def test_a_session_that_changes_under_a_running_server_names_the_pooler(postgres_url):  # noqa: F811
    def lose_the_statement(connection: sql.Connection) -> None:
        driver: psycopg.Connection = connection.connection.driver_connection
        driver.prepare_threshold = 0
        connection.exec_driver_sql("SELECT 1")
        driver.pgconn.exec_(b"DEALLOCATE ALL")
        connection.exec_driver_sql("SELECT 1")

    with (
        closing(open_database(Settings.load(database_url=postgres_url))) as database,
        pytest.raises(FailedPrecondition, match="PgBouncer"),
    ):
        await database.read(lose_the_statement)


async def test_what_earlier_releases_stored_has_no_damage(recorded_calls):  # noqa: F811
    assert not (await doctor()).startswith("fault:")
