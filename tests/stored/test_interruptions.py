"""Real commands meet a disk that refuses writes, `kill -9` and each other. What was stored before stays whole."""

import asyncio
import hashlib
import re
import resource
import sys
from contextlib import closing

import pytest
import sqlalchemy as sql

from citewell import AsyncClient
from citewell._admin.doctor import examine
from citewell._server.settings import Settings
from citewell.services.search.store import tables
from tests.support.postgres import database_url, postgres_server  # noqa: F401
from tests.support.suite import run_command, start_command, suite_in_process

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="It limits another process.")]

QUESTION, FILES = "What do sea otters eat?", 100


def fill(folder, animal: str):
    folder.mkdir(exist_ok=True)
    for n in range(FILES):
        tags = (hashlib.sha256(f"{animal} {n} {line}".encode()).hexdigest() for line in range(40))
        (folder / f"{n}.md").write_text(f"# Pier {n}\n\n" + " ".join(f"A {animal} has the tag {tag}." for tag in tags))
    return folder


async def store_earlier_work(tmp_path) -> str:
    (notes := tmp_path / "otters.md").write_text("# Otters\n\nSea otters eat urchins and crabs.")
    async with suite_in_process() as gateway:
        await AsyncClient(gateway.channel).upload("kb", notes)
        return (await gateway.ask(QUESTION, scope={"knowledge_bases": ["kb"]})).run.id


async def assert_whole(run_id: str, *folders) -> None:
    """The earlier work opens, and the base holds and finds exactly the folders' files beside it."""
    checks = dict(await examine("", ["database"], 120))
    assert "quotes match" in checks["database"].detail and checks["indexes"].status == "ok", checks
    async with suite_in_process() as gateway:
        client, report = AsyncClient(gateway.channel), (await gateway.get(run_id)).report
        assert "urchins" in report.markdown and "urchins" in await gateway.snapshot(report.sources[0].id)
        assert "urchins" in (await client.search("kb", QUESTION)).passages[0].text
        if folders:
            stored = {one.uri: one.sha256 for one in await client.list_documents("kb") if one.title != "Otters"}
            paths = [path for folder in folders for path in folder.iterdir()]
            assert stored == {path.as_uri(): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
            for path in paths[::10]:
                tag = path.read_text()[-65:-1]
                assert [source.uri for source in (await client.search("kb", tag)).sources] == [path.as_uri()]


async def until_changes(process, count: int) -> None:
    with closing(tables.open_database(Settings.load())) as database:
        revision = sql.select(tables.bases.c.revision)
        goal = await database.read(lambda connection: connection.scalar(revision)) + count
        while await database.read(lambda connection: connection.scalar(revision)) < goal:
            assert process.returncode is None
            await asyncio.sleep(0.005)


def limit_files(process, size: int) -> None:
    """The kernel refuses any write past this size, in every file."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("size", [0, 2_000_000])
async def test_a_disk_that_fills_during_an_upload(tmp_path, size):
    run_id, folder = await store_earlier_work(tmp_path), fill(tmp_path / "piers", "seal")
    process = await start_command("kb", "add", "kb", folder)
    await until_changes(process, 5)
    limit_files(process, size)
    _, told = await process.communicate()
    assert process.returncode == 1 and told.endswith(b"its disk full?\n") and b"Traceback" not in told, told
    await assert_whole(run_id)
    assert re.search(r"\d+ added, \d+ unchanged", (await run_command("kb", "add", "kb", folder)).stdout)
    await assert_whole(run_id, folder)


async def test_a_disk_that_fills_during_a_run(tmp_path):
    earlier = await store_earlier_work(tmp_path)
    process = await start_command("ask", QUESTION, "--kb", "kb", "--depth", "deep")
    run_id = (await process.stderr.readline()).decode().removeprefix("Run ").strip()
    limit_files(process, 0)
    try:
        _, told = await asyncio.wait_for(process.communicate(), 90)
    finally:
        if process.returncode is None:
            process.kill()
    assert process.returncode == 1 and f"free some space, and `citewell runs watch {run_id}`" in told.decode(), told
    resumed = await run_command("runs", "watch", run_id)
    assert resumed.returncode == 0 and "urchins" in resumed.stdout
    await assert_whole(earlier)


async def test_kill_9_while_files_are_added_and_while_they_are_replaced(tmp_path, database_url):  # noqa: F811
    run_id = await store_earlier_work(tmp_path)
    for animal, rest in (("seal", "added"), ("walrus", "updated")):
        folder = fill(tmp_path / "piers", animal)
        process = await start_command("kb", "add", "kb", folder)
        await until_changes(process, 20)
        process.kill()
        await process.communicate()
        await assert_whole(run_id)
        assert re.search(rf"\d+ {rest}, \d+ unchanged", (await run_command("kb", "add", "kb", folder)).stdout)
        await assert_whole(run_id, folder)


async def test_several_kb_add_at_once(tmp_path, database_url):  # noqa: F811
    run_id = await store_earlier_work(tmp_path)
    seals, crabs = fill(tmp_path / "seals", "seal"), fill(tmp_path / "crabs", "crab")
    results = await asyncio.gather(*(run_command("kb", "add", "kb", folder) for folder in (seals, seals, crabs)))
    assert [result.returncode for result in results] == [0, 0, 0], results
    assert sum(int(count) for result in results for count in re.findall(r"(\d+) added", result.stdout)) == 2 * FILES
    await assert_whole(run_id, seals, crabs)


async def test_two_first_kb_add_at_once_in_a_new_home(tmp_path):
    folder = fill(tmp_path / "seals", "seal")
    results = await asyncio.gather(*(run_command("kb", "add", "kb", folder) for _ in range(2)))
    assert [result.returncode for result in results] == [0, 0], results
    assert len((await run_command("kb", "list", "kb")).stdout.splitlines()) == 1 + FILES
