import pytest

from tests.support.web import Site
from tests.support.web_providers import searxng

# The first line moves every later offset by a different amount in bytes, UTF-16 units and code points.
MANUAL = """\
# Kestrel queue 🦅 红隼

Kestrel is a message queue for small teams. It keeps every message on disk until a consumer confirms it.

## Retries

Kestrel retries a failed message five times. The delay between retries doubles after each attempt.
After the last retry, Kestrel moves the failed message to the dead-letter queue.

## Storage

Messages are stored in segment files of 64 MB. A segment is deleted once all of its messages are confirmed.
"""


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "kestrel.md").write_text(MANUAL, encoding="utf-8")
    return tmp_path / "docs"


@pytest.fixture
def web():
    """Stands in for SearXNG, and serves the one page that it finds."""
    with Site() as site:
        site.page("/kestrel", "Kestrel queue", *(part for part in MANUAL.split("\n\n") if not part.startswith("#")))
        site.route("/search", searxng(site.documents))
        yield site
