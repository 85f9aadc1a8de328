"""Queries that name their sources, or read them in order."""

from citewell import v1 as pb
from tests.search.helpers import names, on_one_loop, refused, sections

pytestmark = on_one_loop

FILES = {
    "long.md": sections("Long", [f"Kettles boil in {n} minutes." for n in range(10)]),
    "mid.md": sections("Mid", ["Kettles rust.", "Pans warp.", "Cups chip.", "Lids crack."]),
    "short.md": "# Short\n\nKettles sing.",
}


async def source_ids(service) -> dict[str, str]:
    found = await service.search(pb.Query(read=pb.Span()))
    return {source.uri.rpartition("/")[2]: source.id for source in found.sources}


def texts(response: pb.SearchResponse, query: int = 0) -> list[str]:
    by_id = {passage.id: passage.text.rpartition("\n")[2] for passage in response.passages}
    return [by_id[hit.passage_id] for hit in response.results[query].hits]


async def test_a_query_looks_only_in_its_sources_and_has_its_own_limit(service):
    await service.create(files=FILES)
    ids = await source_ids(service)
    found = await service.search(
        pb.Query(query="cups", source_ids=[ids["mid.md"]], max_passages=3), pb.Query(query="kettles", max_passages=2)
    )
    assert texts(found) == ["Cups chip.", "Kettles rust.", "Pans warp."]
    assert len(names(found, 1)) == 2


async def test_a_read_gives_the_passages_of_a_span_in_order(service):
    await service.create(files=FILES)
    mid, text = (await source_ids(service))["mid.md"], FILES["mid.md"]
    span = pb.Span(start=text.index("warp"), end=text.index("chip"))
    found = await service.search(pb.Query(source_ids=[mid], read=span))
    assert texts(found) == ["Pans warp.", "Cups chip."]
    assert not found.warnings


async def test_all_documents_share_a_read_and_what_is_left_out_is_named(service):
    await service.create(files=FILES)
    found = await service.search(pb.Query(read=pb.Span(), max_passages=10))
    assert names(found) == ["long.md"] * 5 + ["mid.md"] * 4 + ["short.md"]
    assert [(each.reason, each.subject) for each in found.warnings] == [
        ("DOCUMENTS_CUT", ""),
        ("DOCUMENTS_CUT", "test:///long.md"),
    ]
    found = await service.search(pb.Query(read=pb.Span(), max_passages=2))
    assert found.warnings[0].message == "1 of 3 documents could not be read in one run."
    assert found.warnings[1].subject == "test:///short.md"


async def test_a_source_outside_the_scope_or_deleted_gives_nothing(service):
    await service.create(files=FILES)
    await service.create("other", {"other.md": "Kettles whistle."})
    ids = await source_ids(service)
    await service.search("kettles", run_id="pins-them")
    await service.delete("short.md")
    for source_id, base in ((ids["mid.md"], "other"), (ids["short.md"], "kb"), ("no such\0id", "kb")):
        queries = pb.Query(source_ids=[source_id], read=pb.Span()), pb.Query(query="kettles", source_ids=[source_id])
        assert not (await service.search(*queries, bases=[base], run_id="pins-them")).passages


async def test_a_read_keeps_to_the_date_filter(embedded):
    await embedded.create(files={"old.md": "---\ndate: 2001-01-01\n---\nKettles rust.", "new.md": "Kettles sing."})
    old, scope = (await source_ids(embedded))["old.md"], {"published_after": {"seconds": 1_600_000_000}}
    found = await embedded.search(pb.Query(read=pb.Span()), pb.Query(query="rust", source_ids=[old]), scope=scope)
    assert (names(found), names(found, 1)) == (["new.md"], [])


async def test_a_negative_span_is_refused(embedded):
    await embedded.create()
    async with refused("INVALID_ARGUMENT", "start cannot be negative"):
        await embedded.search(pb.Query(read=pb.Span(start=-1)))


async def test_with_no_scope_a_named_source_is_found_in_its_base_until_it_is_deleted(service):
    await service.create(files=FILES)
    query = pb.Query(source_ids=[(await source_ids(service))["short.md"]], read=pb.Span())
    assert await service.find(query, bases=[], run_id="pins-it") == ["short.md"]
    await service.put({"short.md": "Kettles hum."})
    assert texts(await service.search(query, bases=[], run_id="pins-it")) == ["Kettles sing."]
    await service.delete("short.md")
    assert await service.find(query, bases=[], run_id="pins-it") == []


async def test_a_hit_brings_the_rest_of_a_short_source_but_not_of_a_long_one(embedded):
    await embedded.create(files=FILES)
    found = await embedded.search("cups", "7", whole_characters=120)
    assert texts(found) == ["Cups chip.", "Kettles rust.", "Pans warp.", "Lids crack."]
    assert texts(found, 1) == ["Kettles boil in 7 minutes."]
