"""Settings and scopes. Nothing here searches."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from citewell import v1 as pb
from citewell.errors import InvalidArgument
from citewell.services.search.web.scope import checked_scope
from citewell.services.search.web.settings import WebSettings


def load(monkeypatch, **variables) -> WebSettings:
    monkeypatch.delenv("CITEWELL_SEARCH_PROVIDERS")
    for name, value in variables.items():
        monkeypatch.setenv(f"CITEWELL_{name.upper()}", value)
    return WebSettings.load()


@pytest.mark.parametrize(
    ("variables", "providers"),
    [
        ({}, "wikipedia arxiv crossref stackexchange"),
        ({"search_providers": " None "}, ""),
        ({"search_providers": "ArXiv, stack-exchange,arxiv,"}, "arxiv stackexchange"),
        (
            {
                "exa_api_key": "k\n",
                "brave_api_key": " ",
                "searxng_url": "http://s.test/",
                "custom_providers": "Wiki=w.test:1",
            },
            "searxng exa wiki wikipedia arxiv crossref stackexchange",
        ),
    ],
)
def test_providers_are_those_named_or_else_all_that_are_set_up(variables, providers, monkeypatch):
    assert load(monkeypatch, **variables).providers == tuple(providers.split())


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"search_providers": "bing"}, "CITEWELL_SEARCH_PROVIDERS: 'bing' is not one of wikipedia"),
        ({"search_providers": "searxng"}, "needs CITEWELL_SEARXNG_URL"),
        ({"search_providers": "tavily"}, "needs CITEWELL_TAVILY_API_KEY"),
        ({"searxng_url": "searxng:8080"}, "CITEWELL_SEARXNG_URL: must be a URL"),
        ({"tavily_api_key": "top secret"}, "CITEWELL_TAVILY_API_KEY"),
        ({"fetch_allow_hosts": "10.0.0.0/33"}, "CITEWELL_FETCH_ALLOW_HOSTS"),
        ({"fetch_allow_hosts": "=wiki.test"}, "CITEWELL_FETCH_ALLOW_HOSTS: before = must stand one tenant"),
        ({"fetch_allow_hosts": "acme="}, "CITEWELL_FETCH_ALLOW_HOSTS: each place"),
        ({"public_providers": "wiki"}, "'wiki' is not in CITEWELL_CUSTOM_PROVIDERS"),
        ({"custom_providers": "wiki.test:1"}, "name=value"),
        ({"custom_providers": "arxiv=wiki.test:1"}, "built-in"),
        ({"provider_rates": "brave=0"}, "above 0"),
        ({"contact": "a\r\nX-Injected: 1"}, "CITEWELL_CONTACT"),
    ],
)
def test_a_bad_setting_is_named(variables, message, monkeypatch):
    with pytest.raises(InvalidArgument, match=message) as caught:
        load(monkeypatch, **variables)
    assert "secret" not in caught.value.message


@pytest.mark.parametrize(
    ("scope", "message"),
    [
        ({"providers": ["tavily"]}, "no provider 'tavily' here. Those set up are: arxiv"),
        ({"urls": ["file:///notes.txt"]}, "only http and https"),
        ({"urls": ["https://me:secret@a.test/"]}, "user name or password"),
        ({"urls": ["two words"]}, "no valid host"),
        ({"urls": [f"https://a.test/{n}" for n in range(51)]}, "at most 50"),
        ({"include_domains": ["a.test/blog"]}, "without a path"),
        ({"include_domains": [" "]}, "not a usable domain"),
        ({"include_domains": ["docs.a.test"], "exclude_domains": ["b.test, a.test"]}, "also excluded"),
        ({"published_after": {"seconds": 2**50}}, "not a time"),
        ({"published_after": datetime(2024, 1, 1, tzinfo=UTC), "published_before": {"seconds": 0}}, "later than"),
    ],
)
def test_an_unusable_scope_is_refused_with_the_cause(scope, message):
    with pytest.raises(InvalidArgument, match=message) as caught:
        checked_scope(pb.Scope(web=True, **scope), ["arxiv"])
    assert caught.value.field.startswith("scope.")
    assert "secret" not in caught.value.message


def test_web_search_needs_a_provider_but_urls_do_not():
    with pytest.raises(InvalidArgument, match="CITEWELL_SEARCH_PROVIDERS"):
        checked_scope(pb.Scope(web=True), [])
    assert checked_scope(pb.Scope(web=False, urls=["a.test/x"]), []).urls == ("https://a.test/x",)


def test_a_web_that_is_never_used_loads_no_http_client_and_makes_no_table(home):
    program = """
import asyncio, sys
from citewell import v1 as pb
from citewell.services.search.web import open_web
from citewell._server.settings import Settings

async def main():
    async with open_web(Settings.load(), None) as web:
        web.check_scope(pb.Scope(web=False, include_domains=["a.test"]))
asyncio.run(main())
print([name for name in ("httpx", "protego", "sqlalchemy") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
    assert not home.exists()
