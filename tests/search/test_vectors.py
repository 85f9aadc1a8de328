import threading

import psycopg
import pytest

from citewell import v1 as pb
from citewell._client.uploads import upload
from citewell.errors import FailedPrecondition
from citewell.services.search.vectors import embedded, embedders, pgvector
from tests.search.helpers import eventually, names, on_one_loop
from tests.support.postgres import with_vectors  # noqa: F401
from tests.support.scripted_model import Fault, ScriptedModel

pytestmark = [on_one_loop, pytest.mark.usefixtures("with_vectors")]

MEANINGS = [("car", "automobile", "汽车"), ("doctor", "physician"), ("ship", "vessel"), ("ledger",)]
FILES = {"car.md": "The car is red.", "doctor.md": "The doctor is in.", "ship.md": "The ship has sailed."}


def by_meaning(text: str) -> list[float]:
    return [3.0 * any(word in text for word in words) for words in MEANINGS]


@pytest.fixture(autouse=True)
def model(monkeypatch):
    monkeypatch.setattr(embedders._Endpoint, "batch_size", 2)
    monkeypatch.setattr(embedded, "_BLOCK", 2)
    with ScriptedModel(Fault(401), embed=by_meaning) as model:
        for name, value in model.embedding_env.items():
            monkeypatch.setenv(name, value)
        yield model


async def test_meaning_finds_what_words_cannot_and_follows_changes(service):
    await service.create(files=FILES)
    assert await service.find("automobile") == []
    progress = []
    name = await upload.compute_vectors(service.channel, "kb", on_progress=lambda *step: progress.append(step))
    assert name.startswith("endpoint:") and progress == [(2, 3), (3, 3)]
    response = await service.search("automobile", "汽车", "physician sailed", "zeppelin")
    assert [sorted(names(response, n)) for n in range(4)] == [["car.md"], ["car.md"], ["doctor.md", "ship.md"], []]

    await service.put({"car.md": "Another ship."})
    assert ((await service.base()).vector_count, await service.find("automobile")) == (2, [])
    await upload.compute_vectors(service.channel, "kb")
    assert sorted(await service.find("vessel")) == ["car.md", "ship.md"]


async def test_a_server_goes_on_with_vectors_after_a_restart_and_is_searchable_meanwhile(
    database_url, running, model, monkeypatch
):
    monkeypatch.setattr("citewell.services.search.vectors.workers._LEASE_S", 0)
    go_on = threading.Event()
    model.embed = lambda text: by_meaning(text) if "ship" not in text or go_on.wait(60) else []

    async def has(count: int) -> bool:
        return (await service.base()).vector_count == count

    async with running() as service:
        await service.create(files=FILES)
    assert not model.requests
    async with running(resume_runs="all") as service:
        await eventually(lambda: has(2))
        assert (await service.find("sailed"), await service.find("automobile")) == (["ship.md"], ["car.md"])
    go_on.set()
    async with running(resume_runs="all") as service:
        await eventually(lambda: has(3))
        assert await service.find("vessel") == ["ship.md"]
    assert sum("The car" in text for request in model.requests for text in request.body["input"]) == 1


async def test_a_base_keeps_its_model_and_falls_back_to_words_without_it(database_url, running, model, monkeypatch):
    async def falls_back(words: str) -> None:
        response = await service.search("red automobile")
        (warning,) = response.warnings
        assert (names(response), warning.reason) == (["car.md"], "VECTORS_UNAVAILABLE") and words in warning.message

    async with running() as service:
        await service.create(files=FILES)
        first = await upload.compute_vectors(service.channel, "kb")
        model.embed = lambda _: [1.0, 2.0]
        await falls_back("vectors of 2 numbers")
        await service.put({"new.md": "A ledger."})
        with pytest.raises(FailedPrecondition, match="vectors of 2 numbers"):
            await upload.compute_vectors(service.channel, "kb")
        model.embed = None
        await falls_back("words alone")
    monkeypatch.setenv("CITEWELL_EMBEDDING_MODEL", "another")
    async with running() as service:
        await falls_back(first)
        assert (await service.base()).embedding_model == first


async def test_a_large_base_has_an_hnsw_index_for_as_long_as_it_lives(
    start, postgres_server, postgres_url, monkeypatch
):
    postgres_server.require_pgvector((0, 5))

    def indexes() -> int:
        with psycopg.connect(postgres_url) as connection:
            return connection.execute("SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%hnsw%'").fetchone()[0]

    monkeypatch.setattr(pgvector, "INDEX_FROM", 3)
    service = await start(database_url=postgres_url)
    await service.create(files=FILES)
    await service.create("small", {"other.md": "A car."})
    for name in ("kb", "small"):
        await upload.compute_vectors(service.channel, name)
    assert (indexes(), await service.find("automobile")) == (1, ["car.md"])
    await service.knowledge.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name="kb"))
    assert (indexes(), await service.find("automobile", bases=["small"])) == (0, ["other.md"])


async def test_without_hnsw_a_large_base_is_searched_exactly(start, postgres_server, postgres_url, monkeypatch):
    """Before version 0.5, pgvector has none."""
    postgres_server.require_pgvector()
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE EXTENSION vector")
        connection.execute("UPDATE pg_am SET amname = 'renamed' WHERE amname = 'hnsw'")
    monkeypatch.setattr(pgvector, "INDEX_FROM", 3)
    service = await start(database_url=postgres_url)
    await service.create(files=FILES)
    await upload.compute_vectors(service.channel, "kb")
    assert await service.find("automobile") == ["car.md"]
