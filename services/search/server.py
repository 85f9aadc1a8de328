"""Puts the search service together."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from citewell.serving import Binding
from citewell.settings import Settings

from .fulltext.indexes import TextIndexes
from .knowledge.servicer import KnowledgeServicer
from .readers import ParserPool
from .servicer import SearchServicer
from .store.tables import open_database
from .web import open_web


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with AsyncExitStack() as stack:
        database = await asyncio.to_thread(open_database, settings)
        stack.callback(database.close)
        indexes = TextIndexes(database, settings.home / "indexes")
        parsers = await stack.enter_async_context(ParserPool())
        web = await stack.enter_async_context(open_web(settings, parsers))
        yield [
            Binding("SearchService", SearchServicer(database, indexes, web)),
            Binding("KnowledgeService", KnowledgeServicer(database, indexes, parsers, web)),
        ]
