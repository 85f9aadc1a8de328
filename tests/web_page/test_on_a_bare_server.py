"""The page on a server with no language model, no search provider and no keys."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.http import HttpServer
from tests.web_page.visitor import Visitor

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


def test_only_what_the_server_can_do_is_offered(browser):
    pictures = os.environ.get("CITEWELL_TEST_SCREENSHOTS")
    with HttpServer(CITEWELL_SEARCH_PROVIDERS="none") as server, browser.new_context(locale="en-US") as context:
        user = Visitor(page := context.new_page(), server.url.rstrip("/"), "", pictures and Path(pictures))
        user.arrive(with_key=False)
        page.locator(".composer > textarea").fill("What causes tides?")
        user.press("Research")
        user.sees("add your documents first", ".problem")
        page.get_by_text("More options").click()
        user.sees("Published from")
        for absent in ("The web", "Instructions", "Language model", "Only these sites"):
            expect(page.get_by_label(absent)).to_be_hidden()
        user.picture("no-provider")

        user.add_documents({"a.md": "Tides are caused by the Moon."})
        page.reload()
        user.research("What causes tides?")
        user.sentence("the Moon").click()
        expect(user.panel.locator("footer button")).to_have_text(["Expand", "Shorten", "Find more", "Verify"])
        expect(page.locator(".pill").first).not_to_contain_text("High")
        user.picture("no-model")
    assert user.faults == []
