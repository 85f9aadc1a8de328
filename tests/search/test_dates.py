"""Date filters over knowledge bases."""

from datetime import UTC, datetime

from citewell._client.uploads import upload
from citewell.services.search.vectors import pgvector
from tests.search.helpers import names, on_one_loop
from tests.support.postgres import with_vectors  # noqa: F401
from tests.support.scripted_model import Fault, ScriptedModel

pytestmark = on_one_loop

AFTER = {"published_after": datetime(2025, 1, 1, tzinfo=UTC)}
BEFORE = {"published_before": datetime(2025, 1, 1, tzinfo=UTC)}


def page(day, *paragraphs):
    body = "".join(f"<h2>Part {n}</h2><p>{text}</p>" for n, text in enumerate(paragraphs))
    return f'<html><head><meta property="article:published_time" content="{day}"></head><body>{body}</body></html>'


def reasons(response):
    return [warning.reason for warning in response.warnings]


async def test_dated_documents_are_filtered_and_undated_ones_stay_with_a_warning(service):
    old, new = page("2019-03-01", "The upload limit is 10 MB."), page("2026-03-01", "The upload limit is 500 MB.")
    await service.create(files={"old.html": old, "new.html": new})
    for scope, name in ((AFTER, "new.html"), (BEFORE, "old.html")):
        response = await service.search("upload limit", scope=scope)
        assert (names(response), reasons(response)) == ([name], [])
    response = await service.search("upload limit", scope=AFTER | BEFORE)
    assert (names(response), reasons(response)) == ([], ["RESULTS_FILTERED"])
    assert reasons(await service.search("zeppelin", scope=AFTER)) == []

    await service.put({"undated.md": "The upload limit is 1 GB.", "new.html": old, "old.html": new})
    response = await service.search("upload limit", scope=AFTER)
    assert (sorted(names(response)), reasons(response)) == (["old.html", "undated.md"], ["UNDATED_SOURCES"])


async def test_a_narrow_filter_finds_what_ranks_last(with_vectors, database_url, start, monkeypatch):  # noqa: F811
    monkeypatch.setattr(pgvector, "INDEX_FROM", 1)
    files = {f"{n}.html": page("2019-03-01", *(f"A car, a car, number {m}." for m in range(70))) for n in range(6)}
    files["new.html"] = page("2026-03-01", "Among many other things in the yard there is a ship and a car.")
    with ScriptedModel(Fault(401), embed=lambda text: [1.0, float("ship" in text)]) as model:
        for name, value in model.embedding_env.items():
            monkeypatch.setenv(name, value)
        service = await start()
        await service.create(files=files)
        assert "new.html" not in await service.find("car", max_passages=5)
        assert await service.find("car", scope=AFTER, max_passages=5) == ["new.html"]
        await upload.compute_vectors(service.channel, "kb")
        assert await service.find("automobile", scope=AFTER, max_passages=5) == ["new.html"]
