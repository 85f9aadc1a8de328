import pytest

from citewell import v1 as pb
from citewell.errors import FailedPrecondition, InvalidArgument
from tests.support.web import Response, article, fixed, redirect
from tests.support.web_calls import on_shared_loop

pytestmark = on_shared_loop


def linked(site, path: str, *links: str) -> str:
    return site.page(path, f"Page {path}", f"All about {path}, at some length.", links=dict.fromkeys(links, "this"))


async def crawl(web, site, path: str, max_pages: int = 50, max_depth: int = 5):
    found = [item async for item in web.crawl(site.url + path, max_pages=max_pages, max_depth=max_depth)]
    warnings = {w.subject.removeprefix(site.url): w for w in found if isinstance(w, pb.Warning)}
    return [page.uri.removeprefix(site.url) for page in found if not isinstance(page, pb.Warning)], warnings


async def test_a_crawl_stays_in_its_site_and_folder_and_names_what_it_skips(start_web, site):
    outside = ["/blog/", "/docs-old/", "/docs/%2e%2e/blog/", f"{site.named('other.test')}/docs/x", "mailto:a@b.test"]
    linked(site, "/docs/", "a", "a#part", "index.html", "logo.png", "gone", "away", "secret", "b", *outside)
    linked(site, "/docs/a", "deep/c", "./")
    site.route("/docs/b", fixed("Plain notes.", "text/plain"))
    linked(site, "/docs/deep/c")
    site.route("/docs/away", redirect("/blog/"))
    site.route("/docs", redirect("/docs/"))
    site.route("/robots.txt", fixed("User-agent: *\nDisallow: /docs/secret", "text/plain"))
    pages, warnings = await crawl(await start_web(), site, "/docs")
    assert pages == ["/docs/", "/docs/a", "/docs/b", "/docs/deep/c"]
    assert set(warnings) == {"/docs/gone", "/docs/away", "/docs/secret"}
    assert {request.path for request in site.requests} == {*pages, "/docs", "/docs/gone", "/docs/away", "/robots.txt"}


async def test_a_crawl_keeps_to_its_depth_and_says_when_the_page_limit_cut_it_short(start_web, site):
    linked(site, "/index.html", "1", "2")
    linked(site, "/1", "3"), linked(site, "/2"), linked(site, "/3")
    web = await start_web()
    assert await crawl(web, site, "/index.html", max_depth=1) == (["/index.html", "/1", "/2"], {})
    assert await crawl(web, site, "/index.html", max_pages=4) == (["/index.html", "/1", "/2", "/3"], {})
    pages, warnings = await crawl(web, site, "/index.html", max_pages=2)
    assert (pages, warnings["/index.html"].reason) == (["/index.html", "/1"], "CRAWL_LIMIT")


async def test_endless_addresses_for_one_text_do_not_trap_a_crawl(start_web, site):
    site.fallback = lambda request: Response(article("Calendar", "No events.", links={f"?{request.time}": "next"}))
    pages, _ = await crawl(await start_web(), site, "/calendar/", max_pages=2, max_depth=1000)
    assert pages == ["/calendar/"]
    assert len(site.requests) < 20


async def test_a_crawl_sees_changes_at_once_and_keeps_the_sites_crawl_delay(start_web, site):
    site.route("/robots.txt", fixed("User-agent: *\nCrawl-delay: 0.2", "text/plain"))
    web = await start_web()
    linked(site, "/")
    assert await crawl(web, site, "/") == (["/"], {})
    linked(site, "/", "1", "2"), linked(site, "/1"), linked(site, "/2")
    assert await crawl(web, site, "/") == (["/", "/1", "/2"], {})
    assert site.asked("/2")[0].time - site.asked("/1")[0].time >= 0.2


async def test_a_crawl_that_cannot_start_is_an_error(start_web, site):
    web = await start_web()
    with pytest.raises(FailedPrecondition, match="HTTP 404"):
        await crawl(web, site, "/nothing")
    with pytest.raises(InvalidArgument, match="port"):
        await crawl(web, site, "x/")


@pytest.mark.parametrize(
    ("title", "field"),
    [("Sign in", "<input type=password>"), ("Acme", "<input type=PASSWORD>"), ("登录", "<input type=email>")],
)
async def test_a_site_that_leads_to_a_sign_in_form_is_said_to_need_a_login(title, field, start_web, site):
    site.route("/wiki/", redirect("/sso"))
    site.route(
        "/sso", fixed(f"<title>{title}</title><main><p>Use your company account.</p><form>{field}</form></main>")
    )
    site.route("/open", fixed(f"<title>Hours</title><header>{field}</header><main><p>We open at nine.</p></main>"))
    web = await start_web()
    with pytest.raises(FailedPrecondition, match="needs a login"):
        await crawl(web, site, "/wiki/")
    assert await crawl(web, site, "/open") == (["/open"], {})
