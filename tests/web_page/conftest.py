"""One browser and one server for a module. Each test is a tenant of its own, so it starts with nothing."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from citewell._server.auth.keys import hash_of
from tests.setup.helpers import tool
from tests.support.http import HttpServer
from tests.support.scripted_model import ScriptedModel
from tests.support.web import Site
from tests.web_page.visitor import Visitor
from tests.web_page.world import World

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
KEYS = [f"key-of-visitor-{number}-0123456789abcdef" for number in range(60)]
PATIENCE_MS = 60_000


@dataclass
class Stage:
    url: str
    world: World
    unused_keys: list[str]
    variables: dict[str, str]


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def stage(browser, tmp_path_factory):
    with Site() as site, ScriptedModel(world := World(site)) as model:
        variables = site.environment(
            CITEWELL_HOME=str(tmp_path_factory.mktemp("home")),
            CITEWELL_SEARCH_PROVIDERS="searxng",
            CITEWELL_SEARXNG_URL=site.url,
            CITEWELL_API_KEY_HASHES=",".join(f"visitor-{number}:{hash_of(key)}" for number, key in enumerate(KEYS)),
            **model.env,
        )
        with HttpServer(**variables) as server:
            yield Stage(server.url.rstrip("/"), world, list(KEYS), variables)


@pytest.fixture
def world(stage):
    yield stage.world
    stage.world.reset()


@pytest.fixture
def visit(browser, stage, world):
    """Opens the page. After the test, the browser must have logged no error and asked no other site for anything."""
    visitors = []
    pictures = os.environ.get("CITEWELL_TEST_SCREENSHOTS")

    def open_page(*, with_key=True, **options) -> Visitor:
        context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, "locale": "en-US", **options})
        context.set_default_timeout(PATIENCE_MS)
        visitors.append(Visitor(context.new_page(), stage.url, stage.unused_keys.pop(), pictures and Path(pictures)))
        visitors[-1].arrive(with_key=with_key)
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        visitor.page.context.close()
    assert [visitor.faults for visitor in visitors if visitor.faults] == []
