import pytest

from citewell import v1 as pb
from citewell._cli import main
from tests.stored import dumps, sample
from tests.support.postgres import postgres_server, postgres_url  # noqa: F401
from tests.support.suite import suite_in_process


async def assert_restored(calls):
    async with suite_in_process() as gateway:
        await sample.assert_reads_the_same(gateway, calls)
        result = await gateway.ask("What does a ticket for the ferry cost?", scope=sample.SCOPE)
    assert result.run.state == pb.RUN_STATE_SUCCEEDED
    assert "12 crowns" in result.run.report.markdown


@pytest.mark.slow
async def test_a_backup_of_a_running_server_is_a_home_of_its_own(tmp_path, monkeypatch):
    async with suite_in_process() as gateway:
        await sample.fill(gateway)
        calls = await sample.read_everything(gateway)
        assert main(["backup", str(tmp_path / "backups" / "today")]) == 0
        await gateway.ask("When was the lighthouse built?", scope=sample.SCOPE)
    assert [path.name for path in (tmp_path / "backups").iterdir()] == ["today"]
    monkeypatch.setenv("CITEWELL_HOME", str(tmp_path / "backups" / "today"))
    await assert_restored(calls)


@pytest.mark.slow
async def test_pg_dump_of_a_running_server_restores_into_a_new_database(
    postgres_server,  # noqa: F811
    postgres_url,  # noqa: F811
    tmp_path,
    monkeypatch,
):
    monkeypatch.setenv("CITEWELL_DATABASE_URL", postgres_url)
    async with suite_in_process() as gateway:
        await sample.fill(gateway)
        calls = await sample.read_everything(gateway)
        dumps.postgres_tool("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}", postgres_url)
        # The local index runs ahead of the backup, and must not be believed after the restore.
        await sample.upload(gateway, sample.BASE, {"handbook/ferry.md": "A ticket for the ferry costs 99 crowns."})
        await gateway.ask("What does a ticket for the ferry cost?", scope=sample.SCOPE)
    restored = postgres_server.create_database()
    dumps.postgres_tool("pg_restore", "--no-owner", "--single-transaction", f"--dbname={restored}", tmp_path / "dump")
    monkeypatch.setenv("CITEWELL_DATABASE_URL", restored)
    await assert_restored(calls)


@pytest.mark.parametrize(
    ("folder", "url", "status", "cause"),
    [(".", "", 2, "exists already"), ("new", "", 1, "holds no data"), ("new", "postgresql:///x", 1, "pg_dump")],
)
def test_a_backup_that_cannot_be_made_says_why(tmp_path, monkeypatch, capsys, folder, url, status, cause):
    monkeypatch.setenv("CITEWELL_DATABASE_URL", url)
    assert main(["backup", str(tmp_path / folder)]) == status
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
