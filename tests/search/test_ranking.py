import json

from citewell import v1 as pb
from tests.search.helpers import names, on_one_loop, refused, sections

pytestmark = on_one_loop

FILLER = {f"filler{n}.md": f"The harbour office keeps ledger number {n} in a locked drawer." for n in range(8)}


async def test_english_is_found_by_its_stems_and_chinese_without_spaces(service):
    files = {
        "en.md": "Otters were sleeping on their backs.",
        "zh.md": "海獭睡觉时会手拉着手。",
        "cat.md": "这只猫很安静。",
    }
    await service.create(files=files | FILLER)
    response = await service.search("otter sleeps", "海獭怎么睡觉？", "猫", "zeppelin", "the of and")
    assert [names(response, query) for query in range(5)] == [["en.md"], ["zh.md"], ["cat.md"], [], []]
    assert response.results[0].hits[0].score == 1
    assert response.usage.searches == 5


async def test_more_of_the_keywords_beat_more_repeats_of_one(embedded):
    files = {
        "one.md": "Turbine, turbine, turbine, turbine and turbine.",
        "both.md": "A turbine needs its bearing oiled.",
    }
    await embedded.create(files=files | FILLER | {"other.md": "A bearing wears."})
    assert (await embedded.find("turbine bearing"))[0] == "both.md"


async def test_a_passage_is_about_what_its_path_and_headings_name(embedded):
    text = "Cancel it before the loop closes."
    files = {"a.md": text, "library/asyncio-task.md": text + " Always.", "b.md": f"# Guide\n\n## Threads\n\n{text}"}
    await embedded.create(files=files | FILLER)
    assert (await embedded.find("asyncio cancel"))[0] == "asyncio-task.md"
    assert (await embedded.find("threads cancel"))[0] == "b.md"
    assert await embedded.find("md test") == []


async def test_keywords_replace_the_query(embedded):
    files = {
        "a.md": "Timeouts end a call. Timeouts are numbers.",
        "b.md": "Timeouts are recommended for any call.",
        "c.md": "Tea is recommended.",
    }
    await embedded.create(files=files | FILLER)
    assert await embedded.find(pb.Query(query="tea", keywords="timeouts")) == ["a.md", "b.md"]


async def test_one_huge_page_does_not_fill_the_results(embedded):
    log = sections("Log", [f"Socket fix {n}: the socket no longer leaks." for n in range(300)])
    guides = {f"guide{n}.md": f"Guide {n} explains at length how a socket is opened and closed." for n in range(5)}
    await embedded.create(files={"log.md": log} | guides)
    assert set(await embedded.find("socket", max_passages=25)) == {"log.md", *guides}
    assert await embedded.find("leaks", max_passages=25) == ["log.md"] * 25


async def test_bases_are_ranked_as_one_and_a_shared_file_comes_once(embedded):
    shared = {"shared.md": "Quartz is hard."}
    await embedded.create(
        "small", {"full.md": "Quartz keeps time in a watch.", "w.md": "A watch ticks."} | shared, tier=1
    )
    await embedded.create("large", {"half.md": "Quartz is a mineral."} | FILLER | shared)
    response = await embedded.search("quartz watch", bases=["large", "SMALL"])
    assert names(response)[0] == "full.md"
    assert sorted(names(response)) == ["full.md", "half.md", "shared.md", "w.md"]
    assert (response.sources[0].knowledge_base, response.sources[0].signals.assigned_tier) == ("small", 1)


async def test_statistics_count_every_term_and_forget_deleted_passages(service):
    await service.create(files={"x.md": "Otters swim.", "y.md": "Otters dive.", "z.md": "Otters nap."})
    await service.delete("z.md")
    response = await service.search(pb.Query(query="swimming", keywords="nap"), question="Do otters fly?")
    assert response.statistics.passage_count == 2
    assert dict(response.statistics.passages_with_term) == {"otter": 2, "fli": 0, "swim": 1, "nap": 0}


async def test_each_line_of_a_jsonl_file_is_a_source(embedded):
    lines = [{"id": "p1", "title": "Mars", "text": "It is red."}, {"id": "p2", "title": "Venus", "text": "It is hot."}]
    await embedded.create(files={"planets.jsonl": "\n".join(map(json.dumps, lines))})
    (source,) = (await embedded.search("venus")).sources
    assert (source.uri, source.title) == ("test:///planets.jsonl#p2", "Venus")


async def test_bad_searches_are_refused_with_the_cause(embedded):
    await embedded.create()
    for queries, fields, words in [
        ([], {}, "no query"),
        ([" "], {}, "empty"),
        (["a"] * 51, {}, "at most 50"),
        (["a" * 10_001], {}, "10,000"),
        (["a"], {"max_passages": -1}, "negative"),
        (["a"], {"run_id": "a\0"}, "run id"),
        (["a"], {"bases": [], "scope": {"web": False}}, "nowhere"),
        (["a"], {"bases": ["no/such"]}, "cannot name"),
    ]:
        async with refused("INVALID_ARGUMENT", words):
            await embedded.search(*queries, **fields)
    async with refused("NOT_FOUND", "'other'"):
        await embedded.search("a", bases=["kb", "other"])
    checked = await embedded.check(knowledge_bases=["KB", "kb"])
    assert checked.scope == pb.Scope(knowledge_bases=["kb"], web=False)
    assert [warning.reason for warning in checked.warnings] == ["KNOWLEDGE_BASE_EMPTY"]
