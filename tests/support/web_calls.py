"""Short ways to call a `Web` in tests."""

import pytest

from citewell import v1 as pb

# The parser processes are shared by all tests, so these run on the loop that owns them.
on_shared_loop = pytest.mark.asyncio(loop_scope="session")

OTTERS = "Sea otters sleep on their backs and wrap themselves in kelp so that they do not drift away at night."


async def search(web, *queries: str, max_pages: int = 10, domain=pb.DOMAIN_GENERAL, **scope):
    asked = [pb.Query(query=query) for query in queries or ("sea otters",)]
    where = pb.Scope(web=True, **scope)
    return await web.gather(asked, where, question=asked[0].query, domain=domain, max_pages=max_pages)


async def read(web, *urls: str, **scope):
    where = pb.Scope(web=False, urls=urls, **scope)
    return await web.gather([], where, question="", domain=pb.DOMAIN_GENERAL, max_pages=10)


def uris(results) -> list[str]:
    return [page.uri for page in results.pages]


def warned(results, reason: str) -> dict[str, str]:
    """The messages of one reason, by subject."""
    return {warning.subject: warning.message for warning in results.warnings if warning.reason == reason}
