"""The cache and the rate limits, which replicas share through the database."""

import asyncio
import os

import pytest

from citewell._server.rpc.calls import acting_for
from citewell._server.settings import Settings
from citewell.services.search.web.store import NoTurn, Rate, WebStore
from tests.support.postgres import database_url, postgres_server  # noqa: F401
from tests.support.web import Response, article, fixed, status
from tests.support.web_calls import OTTERS, on_shared_loop, read, search, uris, warned
from tests.support.web_providers import serve_providers

pytestmark = on_shared_loop
on_both_databases = pytest.mark.usefixtures("database_url")


@on_both_databases
async def test_a_repeated_search_costs_nothing_on_any_replica_but_tenants_share_nothing(start_web, site, api):
    site.page("/otters", "Otters", OTTERS, date="2024-05-17", links={"/kelp": "kelp"})
    site.page("/gone", "Otters", OTTERS)
    site.route("/gone", status(410))
    variables = serve_providers(api, site.documents, "searxng")
    first = await search(await start_web(variables))
    requests = len(site.requests + api.requests)

    replica = await start_web(variables)
    again = await search(replica)
    assert (again.pages, again.warnings) == (first.pages, first.warnings)
    assert (again.usage.searches, again.usage.pages_fetched, len(site.requests + api.requests)) == (0, 0, requests)

    with acting_for("another"):
        await search(replica)
    assert len(site.requests + api.requests) == 2 * requests


@on_both_databases
async def test_a_retry_after_holds_every_replica(start_web, api):
    variables = serve_providers(api, [], searxng=status(429, retry_after=600))
    await search(await start_web(variables))
    found = await search(await start_web(variables), "kelp")
    assert "rate limited for another" in warned(found, "PROVIDER_FAILED")["searxng"]
    assert len(api.requests) == 1


@on_both_databases
async def test_replicas_draw_on_one_rate_limit():
    stores, rate = [WebStore(Settings.load(), 0) for _ in range(2)], Rate(1 / 1000, burst=2)
    waits = await asyncio.gather(*(store.take_turn("arxiv", rate, 10_000) for store in stores * 3))
    assert sorted(round(wait / 1000) for wait in waits) == [0, 0, 1, 2, 3, 4]
    with pytest.raises(NoTurn):
        await stores[0].take_turn("arxiv", rate, 10)
    assert round(await stores[1].take_turn("arxiv", rate, 10_000) / 1000) == 5
    assert await stores[0].take_turn("another", rate, 0) == 0
    for store in stores:
        store.close()


@on_both_databases
async def test_the_cache_drops_the_oldest_to_stay_in_its_size_and_entries_expire():
    store = WebStore(Settings.load(), 100_000)
    for number in range(40):
        await store.put(str(number), os.urandom(8000), 60)
    kept = [number for number in range(40) if await store.get(str(number))]
    assert kept == list(range(40 - len(kept), 40))
    assert 8 <= len(kept) <= 12
    await store.put("brief", b"x", 0.01)
    await asyncio.sleep(0.02)
    assert await store.get("brief") is None
    store.close()


@pytest.mark.parametrize(("given", "asked"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")])
async def test_a_stale_page_is_downloaded_again_only_if_it_has_changed(given, asked, start_web, site):
    version = ["1"]

    def page(request):
        if request.headers[asked] == version[0]:
            return Response(status=304)
        return Response(article(f"Version {version[0]}", OTTERS), headers={given: version[0]})

    web, url, titles = await start_web(page_cache_s=1e-6), site.route("/page", page), []
    for version[0] in "112":
        titles.append((await read(web, url)).pages[0].document.title)
    assert titles == ["Version 1", "Version 1", "Version 2"]
    assert [request.headers[asked] for request in site.asked("/page")] == [None, "1", "1"]


async def test_a_page_marked_no_store_is_not_cached(start_web, site):
    web, url = await start_web(), site.route("/page", fixed(article("Otters", OTTERS), Cache_Control="no-store"))
    assert uris(await read(web, url)) == uris(await read(web, url)) == [url]
    assert len(site.asked("/page")) == 2


async def test_a_cached_robots_refusal_does_not_get_a_host_past_the_allow_list(start_web, site, api):
    site.route("/robots.txt", fixed("User-agent: *\nDisallow: /", "text/plain"))
    url = site.page("/otters", "Otters", OTTERS)
    variables = serve_providers(api, site.documents, "searxng")
    assert uris(await search(await start_web(variables))) == [url]
    found = await search(await start_web(variables, fetch_allow_hosts=""))
    assert not found.pages and "private address" in warned(found, "PAGE_SKIPPED")[url]
