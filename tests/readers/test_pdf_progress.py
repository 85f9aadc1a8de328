import asyncio
import signal

import pytest

from citewell._text.file_errors import UnreadableFile
from citewell.services.search.readers.pool import ParserPool
from tests.support.pdfs import pdf, text

THREE_PAGES = pdf(*(text(72, 600, words) for words in ("One.", "Two.", "Three.")))


async def test_pages_are_counted_as_they_are_read():
    counts = []
    async with ParserPool(workers=1) as pool:
        reading = await pool.read("a.pdf", THREE_PAGES, on_pages=lambda *pages: counts.append(pages))
        unfollowed = await pool.read("a.pdf", THREE_PAGES)
    assert counts == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert reading.documents[0].text == unfollowed.documents[0].text == "One.\n\nTwo.\n\nThree."


@pytest.mark.slow
async def test_the_time_out_starts_again_with_each_page(monkeypatch):
    """The clock moves on by most of the time-out for each page, and by all of it once the worker is stuck."""
    loop, skipped = asyncio.get_running_loop(), []
    real_time = loop.time
    monkeypatch.setattr(loop, "time", lambda: real_time() + sum(skipped))
    long = pdf(*[text(72, 600, *["The tide turns twice a day."] * 30)] * 200)
    async with ParserPool(workers=1, timeout_s=100) as pool:
        reading = await pool.read("a.pdf", long, on_pages=lambda *_: skipped.append(60))
        assert reading.documents[0].passages[-1].blocks[-1].page == 200
        (worker,) = pool._running

        def get_stuck(done, _total):
            if done == 0:
                worker.send_signal(signal.SIGSTOP)
                loop.call_later(0.1, skipped.append, 101)

        with pytest.raises(UnreadableFile) as caught:
            await pool.read("a.pdf", long, on_pages=get_stuck)
        assert caught.value.reason == "PARSER_TIMEOUT"
