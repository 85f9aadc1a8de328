"""Puts one real query to each provider that is set up, and reads its best hits. Paid providers charge for it."""

import argparse
import asyncio
import os
import sys
import tempfile
from pathlib import Path

from citewell import v1 as pb
from citewell._server.settings import Settings
from citewell.errors import CitewellError, one_line
from citewell.services.search.readers.pool import ParserPool
from citewell.services.search.web import Web, open_web

# Encyclopedias, journals and programmers all have something on it.
QUERY = "binary search tree"


async def try_provider(web: Web, name: str, query: str) -> bool:
    scope = pb.Scope(web=True, providers=[name])
    found = await web.gather([pb.Query(query=query)], scope, question=query, domain=pb.DOMAIN_GENERAL, max_pages=3)
    read = [page for page in found.pages if page.extent != pb.EXTENT_SNIPPET]
    verdict = "ok" if read else "FAILED" if found.failed else "NOTHING READ"
    print(f"{name}: {verdict} ({len(read)} read in {found.usage.duration.ToTimedelta().total_seconds():.1f} s)")
    for page in found.pages:
        extent = pb.Extent.Name(page.extent).removeprefix("EXTENT_").lower()
        print(f"  {one_line(page.uri, 200)}: {extent}, {len(page.document.text):,} characters")
    for warning in found.warnings:
        if warning.reason != "NO_WEB_PROVIDER":
            print(f"  warning: {one_line(warning.message, 400)}")
    return bool(read)


async def try_all(query: str, home: Path) -> bool:
    settings = Settings.load(home=home, database_url=None)
    async with ParserPool() as parsers, open_web(settings, parsers) as web:
        if not web.providers:
            print("No provider to try: CITEWELL_SEARCH_PROVIDERS is none.")
        verdicts = [await try_provider(web, name, query) for name in web.providers]
    return bool(verdicts) and all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default=QUERY)
    query = parser.parse_args().query
    os.environ.setdefault("CITEWELL_WEB_PATIENCE_S", "10")
    # An empty home, so that no answer comes from the cache.
    with tempfile.TemporaryDirectory() as home:
        try:
            return 0 if asyncio.run(try_all(query, Path(home))) else 1
        except CitewellError as error:
            print(error.message, file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
