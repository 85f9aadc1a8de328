"""The exports in the programs that people open them with."""

import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.exports.samples import CHINESE, ENGLISH, sample
from tests.exports.test_files import rendered, squeezed, text_of
from tests.setup.helpers import tool

pytestmark = pytest.mark.slow
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.mark.parametrize("words", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_a_mark_shows_its_quote_and_leads_to_its_words(tmp_path, words):
    source, export = "http://127.0.0.1/source.html", tmp_path / "report.html"
    body = f"<meta charset=utf-8><p>Other words.</p><p id=wanted>{words['facts'][0]}</p>"
    export.write_bytes(rendered(sample(words, uris=(source, ""))[0], "HTML").content)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET)
        page, loaded = browser.new_page(viewport={"width": 380, "height": 800}), []
        page.route(source, lambda route: route.fulfill(body=body, content_type="text/html"))
        page.on("request", lambda request: loaded.append(request.url))
        page.goto(export.as_uri())
        first, second = page.locator(".card").nth(0), page.locator(".card").nth(1)
        expect(first).to_be_hidden()
        page.keyboard.press("Tab")
        expect(first).to_be_visible()
        page.locator("h1").click()
        page.locator(".mark").nth(1).hover()
        expect(second).to_be_visible()
        expect(first).to_be_hidden()
        expect(second).to_contain_text(words["facts"][1])
        assert loaded == [export.as_uri()] and page.evaluate("document.documentElement.scrollWidth") == 380

        page.goto(first.locator("a").get_attribute("href"))
        expect(page.locator("#wanted:target")).to_be_visible(timeout=30_000)


def test_a_word_processor_draws_the_text_and_the_charts(tmp_path):
    (tmp_path / "report.docx").write_bytes(rendered(sample(CHINESE)[0], "DOCX").content)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        [tool("soffice"), profile, "--headless", "--convert-to", "pdf", "report.docx"], cwd=tmp_path, check=True
    )
    text = squeezed(text_of((tmp_path / "report.pdf").read_bytes(), "PDF"))
    assert squeezed(CHINESE["inference"]) in text
    # In the table, in the chart and among the quotes.
    assert text.count("3,400") == text.count("120元") == 3
