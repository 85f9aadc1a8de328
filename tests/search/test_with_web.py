import pytest

from citewell import v1 as pb
from tests.search.helpers import names, on_one_loop, refused
from tests.support.web import Site, article, fixed, status
from tests.support.web_providers import searxng

pytestmark = on_one_loop

OTTERS = "Sea otters sleep on their backs and hold hands, so that they do not drift apart in the night. " * 3
SEALS = "Harbour seals sleep upright in the water, with only their noses above the surface of the sea. " * 3
LINKS = {"/wild/seals": "seals", "/wild/gone": "walruses"}


@pytest.fixture(autouse=True)
def site(monkeypatch):
    with Site() as site:
        site.page("/wild/otters", "Otters", OTTERS)
        site.page("/wild/seals", "Seals", SEALS)
        site.route("/search", searxng(site.documents))
        settings = {"SEARCH_PROVIDERS": "searxng", "SEARXNG_URL": site.url, "WEB_PATIENCE_S": "30"}
        for name, value in site.environment(**{f"CITEWELL_{key}": value for key, value in settings.items()}).items():
            monkeypatch.setenv(name, value)
        yield site


async def test_pages_and_documents_are_ranked_together_and_pages_are_kept_for_the_run(service):
    await service.create(files={"notes.md": "Our otters are fed at noon."})
    response = await service.search("otters hold hands", scope={"web": True}, run_id="run")
    assert names(response)[0] == "otters" and "notes.md" in names(response)
    page = response.sources[0]
    assert (list(page.providers), page.knowledge_base, page.extent) == (["searxng"], "", pb.EXTENT_FULL)
    assert page.signals.fingerprint and not page.signals.HasField("assigned_tier")
    passage = response.passages[0]
    assert (await service.snapshot(page.id)).text[passage.start : passage.end] == passage.text
    await service.release("run")
    async with refused("NOT_FOUND"):
        await service.snapshot(page.id)


async def test_private_text_reaches_the_web_only_when_it_is_shared(embedded, site):
    await embedded.create(files={"notes.md": "Project Seals is secret."})
    private = {"private_queries": [pb.Query(query="project seals")]}
    await embedded.search("otters", **private)
    assert not site.requests
    response = await embedded.search("sleep", scope={"web": True}, **private)
    assert [request.params["q"] for request in site.asked("/search")] == ["sleep"]
    assert names(response, 1) == ["notes.md"]
    response = await embedded.search(scope={"web": True, "share_private_queries": True}, **private)
    assert site.asked("/search")[-1].params["q"] == "project seals" and "seals" in names(response)


async def test_a_failed_web_fails_the_search_only_when_nothing_else_was_searched(embedded, site):
    await embedded.create(files={"notes.md": "Our otters are fed at noon."})
    assert await embedded.find("zeppelin", bases=[]) == []
    site.route("/search", status(403))
    async with refused("FAILED_PRECONDITION", reason="SEARCH_FAILED"):
        await embedded.search("otters", bases=[])
    response = await embedded.search("otters", scope={"web": True})
    assert names(response) == ["notes.md"] and "searxng" in response.warnings[0].subject


async def test_a_named_page_is_read_without_asking_a_provider(embedded, site):
    response = await embedded.search("noses", bases=[], scope={"urls": [f"{site.url}/wild/seals"]})
    assert names(response) == ["seals"] and not site.asked("/search")
    assert "upright" in (await embedded.snapshot(response.sources[0].id)).text


async def test_a_site_is_crawled_into_a_base_and_again_without_changes(service, site):
    await service.create()
    request = pb.CrawlSiteRequest(
        knowledge_base="kb",
        url=site.route("/wild/", fixed(article("Wild", "Animals of the coast. " * 20, links=LINKS))),
    )
    for change in (pb.DOCUMENT_CHANGE_ADDED, pb.DOCUMENT_CHANGE_UNCHANGED):
        replies = [reply async for reply in service.knowledge.CrawlSite(request)]
        assert {reply.document.title: reply.change for reply in replies if reply.change} == {
            "Wild": change,
            "Seals": change,
        }
        assert [reply.warning.subject for reply in replies if not reply.change] == [f"{site.url}/wild/gone"]
    assert await service.find("noses") == ["seals"]
    assert await service.find("noses", scope={"include_domains": ["example.test"]}) == []
    request.max_pages = 10_001
    async with refused("INVALID_ARGUMENT", "max_pages"):
        await service.knowledge.CrawlSite(request).read()


async def test_a_named_page_is_asked_for_once_in_each_run(embedded, site):
    await embedded.create()

    async def texts(run_id: str) -> list[str]:
        response = await embedded.search("news", scope={"urls": [f"{site.url}/news"]}, run_id=run_id)
        return [passage.text for passage in response.passages]

    assert await texts("1") == await texts("1") == []
    for run_id, text in {"2": OTTERS.strip(), "3": SEALS.strip()}.items():
        site.route("/news", fixed(article("News", text), ETag=run_id))
        assert await texts(run_id) == await texts(run_id) == [text]
    assert [request.headers["If-None-Match"] for request in site.asked("/news")] == [None, None, "2"]


async def test_crawling_again_removes_pages_that_are_gone_linked_or_not(service, site):
    async def crawl(*links: str) -> list[str]:
        url = site.route("/wild/", fixed(article("Wild", "Animals. " * 40, links=dict.fromkeys(links, "more"))))
        replies = service.knowledge.CrawlSite(pb.CrawlSiteRequest(knowledge_base="kb", url=url))
        return [reply.document.uri async for reply in replies if reply.change == pb.DOCUMENT_CHANGE_REMOVED]

    await service.create()
    site.page("/wild/crabs", "Crabs", "Crabs walk sideways.")
    assert await crawl("otters", "seals", "crabs") == []
    filtered = await service.search("noses", scope={"include_domains": ["example.test"]})
    assert [warning.reason for warning in filtered.warnings] == ["RESULTS_FILTERED"]
    gone = [site.route("/wild/otters", status(410)), site.route("/wild/seals", status(404))]
    site.route("/wild/crabs", status(403))
    assert await crawl("otters") == gone
    assert (await service.find("noses"), await service.find("sideways")) == ([], ["crabs"])


async def test_asking_for_the_web_without_a_provider_says_so(start, monkeypatch):
    monkeypatch.setenv("CITEWELL_SEARCH_PROVIDERS", "none")
    client = await start()
    await client.create()
    async with refused("INVALID_ARGUMENT", "leave out the web", reason="NO_PROVIDER"):
        await client.check(knowledge_bases=["kb"], web=True)


async def test_what_one_replica_crawls_or_pins_another_with_its_own_disk_has(start, postgres_url, site, tmp_path):
    one, other = [await start(database_url=postgres_url, home=tmp_path / name) for name in ("one", "other")]
    await one.create()
    assert await other.find("noses") == []
    request = pb.CrawlSiteRequest(knowledge_base="kb", url=f"{site.url}/wild/seals")
    assert [reply.change async for reply in one.knowledge.CrawlSite(request)] == [pb.DOCUMENT_CHANGE_ADDED]
    assert await other.find("noses") == ["seals"]
    page = (await one.search("otters hold hands", scope={"web": True}, run_id="run")).sources[0]
    assert "hold hands" in (await other.snapshot(page.id)).text
    await other.release("run")
    async with refused("NOT_FOUND"):
        await one.snapshot(page.id)


async def test_a_query_that_names_its_sources_reaches_no_provider(embedded, site):
    page = (await embedded.search("otters", bases=[], run_id="run")).sources[0]
    asked = len(site.requests)
    queries = pb.Query(query="secret hands", source_ids=[page.id]), pb.Query(source_ids=[page.id], read=pb.Span())
    found = await embedded.search(*queries, bases=[], run_id="run")
    assert names(found) == names(found, 1) == ["otters"] and len(site.requests) == asked


async def test_a_named_page_is_read_whole_and_again_by_its_own_run_only(embedded, site):
    scope = {"urls": [f"{site.url}/wild/seals"], "web": True}
    found = await embedded.search(pb.Query(query="seals", read=pb.Span()), bases=[], scope=scope, run_id="run")
    assert names(found) == ["seals"] and not site.asked("/search")
    again = pb.Query(query="noses", source_ids=[found.sources[0].id])
    assert (await embedded.search(again, bases=[], scope=scope, run_id="run")).sources[0].private
    assert await embedded.find(again, bases=[], scope={"web": True}, run_id="another") == []
