"""Web pages that were read before, as pages of a new search."""

from collections.abc import Sequence, Set
from datetime import UTC

from citewell._server.privacy import is_private

from ..documents import Document
from ..store.snapshots import Snapshot
from ..web import Page
from ..web.scope import WebScope

# The position of no query: such a page counts like one that the providers returned for another.
_NO_QUERY = -1


def stored_pages(stored: Sequence[Snapshot], scope: WebScope, fresh: Sequence[Page]) -> list[Page]:
    """Those that the scope admits, unless they were just read again. A page that only a caller named is left out."""
    read_again = {page.uri for page in fresh}
    pages = [_page(one) for one in stored if not is_private(one.source) and one.source.uri not in read_again]
    return [
        page
        for page in pages
        if scope.search and not scope.domains.refusal(page.uri) and scope.admits_date(page.document.published)
    ]


def pages_of_a_run(stored: Sequence[Snapshot], scope: WebScope, pinned: Set[str]) -> list[Page]:
    """For a query that names its sources. What the run itself has found counts even if it is private."""
    own = [_page(one) for one in stored if one.source.id in pinned and not scope.domains.refusal(one.source.uri)]
    others = stored_pages([one for one in stored if one.source.id not in pinned], scope, ())
    return [page for page in own if scope.admits_date(page.document.published)] + others


def _page(snapshot: Snapshot) -> Page:
    source = snapshot.source
    document = Document(
        source.title,
        snapshot.text,
        snapshot.passages,
        source.markup,
        published=source.publish_time.ToDatetime(UTC) if source.HasField("publish_time") else None,
        authors=list(source.authors),
        status=source.status,
        fingerprint=list(source.signals.fingerprint),
    )
    read_time = source.snapshot_time.ToDatetime(UTC)
    providers, ranks = list(source.providers), {_NO_QUERY: 1}
    return Page(source.uri, document, providers, source.extent, source.signals, ranks, read_time, is_private(source))
