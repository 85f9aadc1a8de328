"""Someone at the web page, and what their browser saw go wrong."""

import json
import re
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from tests.web_page.world import QUESTION

PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}


class Visitor:
    def __init__(self, page: Page, url: str, key: str, pictures: Path | None) -> None:
        self.page, self.url, self.key, self._pictures = page, url, key, pictures
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.faults: list[str] = []
        # Chromium logs each refused request as an error, so a test names the statuses that it means to cause.
        # 0 stands for a server that is not reached.
        self.expected_statuses: set[int] = set()
        self.panel = page.locator(".source-panel")
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self.faults.append(f"{error}\n{error.stack}"))
        page.on("dialog", lambda dialog: (self.faults.append(f"A {dialog.type} opened."), dialog.dismiss()))
        page.on("request", self._on_request)

    def _on_console(self, message) -> None:
        expected = any(f"status of {status}" in message.text for status in self.expected_statuses)
        expected |= 0 in self.expected_statuses and "net::ERR_" in message.text
        if message.type == "error" and not expected:
            self.faults.append(f"{message.text} {message.location['url']}")

    def _on_request(self, request) -> None:
        if not request.url.removeprefix("blob:").startswith(f"{self.url}/") or request.url.endswith("/planted"):
            self.faults.append(f"The page asked for {request.url}")

    def arrive(self, *, with_key: bool) -> None:
        if with_key:
            self.page.add_init_script(f"sessionStorage.setItem('citewell.key', JSON.stringify({json.dumps(self.key)}))")
        else:
            self.expected_statuses.add(401)
        self.page.goto(self.url)

    def api(self, route: str, body: dict | None = None) -> dict:
        reply = self.page.request.fetch(
            f"{self.url}/v1/{route}", method="POST" if body else "GET", headers=self._headers, data=body
        )
        assert reply.ok, reply.text()
        return reply.json()

    def add_documents(self, documents: dict[str, str], base: str = "notes") -> None:
        self.api("knowledge-bases", {"name": base})
        for name, text in documents.items():
            address = f"{self.url}/v1/knowledge-bases/{base}/documents/{name}"
            assert self.page.request.put(address, headers=self._headers, data=text.encode()).ok

    def open_run(self, question: str, **fields) -> dict:
        """Starts a run as a program would, and waits on its page for its report."""
        run = self.api("runs", {"question": question, **fields})["run"]
        self.page.goto(f"{self.url}/#/runs/{run['id']}")
        expect(self.page.get_by_role("heading", level=1)).to_have_text(question)
        self.wait_for_report()
        return self.run()

    def follow_up(self, question: str) -> dict:
        self.page.get_by_label("Ask a further question").fill(question)
        self.press("Follow up")
        expect(self.page.get_by_role("heading", level=1)).to_have_text(question)
        self.wait_for_report()
        return self.run()

    def run(self) -> dict:
        """The run on the page, as the server has it."""
        return self.api("runs/" + self.page.url.partition("#/runs/")[2].partition("?")[0])["run"]

    def press(self, name: str, within: str = "body") -> None:
        self.page.locator(within).get_by_role("button", name=name, exact=True).click()

    def go(self, name: str) -> None:
        self.page.get_by_role("link", name=name, exact=True).click()

    def sees(self, text: str, within: str = "body") -> None:
        expect(self.page.locator(within).get_by_text(text).first).to_be_visible()

    def ask(self, question: str = QUESTION, *options: str) -> None:
        if options:
            self.page.get_by_text("More options").click()
        for option in options:
            self.page.get_by_label(option).check()
        self.page.locator(".composer > textarea").fill(question)
        self.page.locator(".composer > textarea").press("Enter")
        expect(self.page.locator(".run")).to_be_visible()

    def wait_for_report(self) -> None:
        expect(self.page.locator(".report-facts")).to_be_attached()
        expect(self.page.locator(".timeline li").last).to_contain_text(re.compile("Finished|已完成"))

    def research(self, question: str = QUESTION) -> None:
        self.ask(question)
        self.wait_for_report()

    def sentence(self, text: str) -> Locator:
        return self.page.locator(".sentence", has_text=text).first

    def highlighted(self) -> str:
        marks = self.panel.locator(".snapshot mark")
        expect(marks.first).to_be_in_viewport()
        return "".join(marks.all_text_contents())

    def fits_the_screen(self) -> bool:
        return self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"]

    def picture(self, name: str, **options) -> None:
        if self._pictures:
            self.page.screenshot(path=self._pictures / f"{name}.png", animations="disabled", **options)
