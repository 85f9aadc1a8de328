"""The page on a server with no language model and no search provider."""

import os
from pathlib import Path

import pytest

from tests.support.http import HttpServer
from tests.web_page.visitor import Visitor

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


def test_the_web_and_polishing_say_what_is_missing(browser):
    pictures = os.environ.get("CITEWELL_TEST_SCREENSHOTS")
    with HttpServer(CITEWELL_SEARCH_PROVIDERS="none") as server, browser.new_context(locale="en-US") as context:
        user = Visitor(page := context.new_page(), server.url.rstrip("/"), "", pictures and Path(pictures))
        user.expected_statuses.add(400)
        page.request.post(f"{user.url}/v1/knowledge-bases", data={"name": "notes"})
        page.request.put(f"{user.url}/v1/knowledge-bases/notes/documents/a.md", data=b"Tides are caused by the Moon.")
        user.arrive(with_key=False)
        page.locator(".composer textarea").fill("What causes tides?")
        user.press("Research")
        user.sees("Turn the web off, and pick or add your documents.", ".problem")
        user.picture("no-provider")

        page.locator(".chip", has_text="notes").click()
        user.research("What causes tides?")
        user.sentence("the Moon").click()
        user.press("Polish", ".source-panel")
        user.sees("The report is unchanged. Polishing needs a language model, and none is set.", "#toasts")
        user.picture("no-model")
    assert user.faults == []
