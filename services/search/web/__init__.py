"""Search's reach into the web: providers, the fetcher and the crawler.

Importing and opening it are cheap. The HTTP client, certificates and tables load when the web is first used.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell.settings import Settings

from ..documents import Reading
from .results import Page, WebResults

if TYPE_CHECKING:
    from ..readers import ParserPool

__all__ = ["Page", "Web", "WebResults", "open_web", "read_url"]


class Web:
    def check_scope(self, scope: pb.Scope) -> None:
        """Raises InvalidArgument if the web part of a scope is unusable. `scope.web` must already be settled."""
        raise NotImplementedError

    async def gather(
        self, queries: Sequence[pb.Query], scope: pb.Scope, *, question: str, domain: pb.Domain.ValueType, max_pages: int
    ) -> WebResults:
        """Asks the providers if `scope.web`, and reads up to `max_pages` hits beside all of `scope.urls`."""
        raise NotImplementedError

    def crawl(self, url: str, *, max_pages: int, max_depth: int) -> AsyncIterator[Page | pb.Warning]:
        """The pages of a site at and below `url`, nearest first, with a warning for each one skipped.

        Raises InvalidArgument for a malformed `url`, and FailedPrecondition if that page itself cannot be fetched.
        """
        raise NotImplementedError


@asynccontextmanager
async def open_web(settings: Settings, parsers: "ParserPool") -> AsyncIterator[Web]:
    yield Web()


async def read_url(url: str, settings: Settings) -> Reading:
    """One page as search sees it. Raises a CitewellError that names the cause if it cannot be read."""
    raise NotImplementedError
