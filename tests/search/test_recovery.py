"""The SQL tables are the truth, and an index follows them whatever happened to it."""

import asyncio
import shutil

import pytest
import tantivy

from citewell._client.uploads import upload
from citewell._server.auth.tls import open_service_channel
from citewell._server.settings import Settings
from citewell.errors import Unavailable
from citewell.services.search.fulltext import indexes
from tests.search.helpers import Client, on_one_loop, piece, refused
from tests.support.suite import Server

pytestmark = on_one_loop


@pytest.mark.parametrize("harm", ["deleted", "garbled", "emptied"])
async def test_a_harmed_index_is_built_anew(running, home, harm):
    async with running() as service:
        await service.create(files={"a.md": "Otters swim."})
    (index,) = (home / "indexes").iterdir()
    for file in index.iterdir():
        if harm == "emptied":
            file.unlink()
        elif file.suffix != ".json":
            file.write_bytes(b"garbage")
    if harm == "deleted":
        shutil.rmtree(index.parent)
    async with running() as service:
        assert await service.find("otters") == ["a.md"]


async def test_an_index_follows_a_database_that_was_restored_from_a_backup(running, home, tmp_path):
    async with running() as service:
        await service.create(files={"a.md": "Otters swim."})
    shutil.copy(home / "search.db", tmp_path / "backup")
    async with running() as service:
        await service.put({"b.md": "Seals bark."})
    shutil.copy(tmp_path / "backup", home / "search.db")
    async with running() as service:
        await service.put({"c.md": "Whales dive."})
        assert (await service.find("seals"), sorted(await service.find("otters whales"))) == ([], ["a.md", "c.md"])


async def test_the_wait_for_another_writer_ends(embedded, home, monkeypatch):
    await embedded.create(files={"a.md": "Otters swim."})
    monkeypatch.setattr(indexes, "_LOCK_PATIENCE_S", 0)
    writer = tantivy.Index.open(str(next((home / "indexes").iterdir()))).writer(15_000_000, 1)
    await embedded.put({"b.md": "Seals bark."})
    async with refused("UNAVAILABLE", reason="INDEX_BUSY"):
        await embedded.search("seals")
    writer.wait_merging_threads()
    assert await embedded.find("seals") == ["b.md"]


async def test_replicas_with_their_own_disks_share_postgresql(start, postgres_url, tmp_path):
    one, two = [await start(database_url=postgres_url, home=tmp_path / name) for name in ("one", "two")]
    await one.create(files={"a.md": "Otters swim.", "b.md": "Otters dive."})
    assert await two.find("otters") == ["a.md", "b.md"]
    await two.put({"a.md": "Seals bark."})
    assert (await one.find("otters"), await one.find("seals")) == (["b.md"], ["a.md"])


@pytest.mark.slow
async def test_two_processes_share_a_home_and_one_is_killed_in_mid_upload(start, tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    for n in range(60):
        (folder / f"{n}.md").write_text(f"Otter number {n} swims.")
    survivor = await start()
    await survivor.create()
    with Server("search") as server:
        async with open_service_channel(await server.started(), Settings.load()) as channel:
            victim = Client(channel)
            name, _ = await asyncio.gather(*(upload.sync_documents(one.channel, folder) for one in (survivor, victim)))
            found = await asyncio.gather(
                *(one.find("otter", bases=[name], max_passages=200) for one in (survivor, victim))
            )
            assert len(found[0]) == 60 and found[0] == found[1]

            pieces = [piece(f"{n}.md", f"Seal number {n} barks.") for n in range(200)]
            with pytest.raises(Unavailable), upload.citewell_errors():
                async for response in victim.knowledge.UploadDocuments(iter(pieces)):
                    if response.document.uri.endswith("/5.md"):
                        await victim.find("seal")
                        server.kill()
    stored = (await survivor.base()).document_count
    assert 6 <= stored == len(await survivor.find("seal", max_passages=200))
    await survivor.send(*pieces)
    assert len(set(await survivor.find("seal", max_passages=200))) == (await survivor.base()).passage_count == 200
