"""The stages of retrieval in their order: words and meaning, then a second look at the best."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import Field

from citewell import v1 as pb
from citewell.database import Database
from citewell.errors import CitewellError
from citewell.local_models import RERANKER, LocalModelSettings, is_ready

from ..fulltext.indexes import TextIndexes
from ..store.bases import Base
from ..store.snapshots import Snapshot
from ..vectors.semantic import Semantic
from ..web import Page
from .candidates import Candidate
from .finder import Finder, depth_for
from .rerank import SHORTLIST, rerank

# A filter is applied after ranking, so more are ranked.
_FILTERED_DEPTH = 300


class RetrievalSettings(LocalModelSettings):
    rerank_budget_s: float = Field(default=1.5, ge=0, description="CPU time that one search may spend on reranking.")


@dataclass
class Retrieval:
    # For each query, the best first.
    rankings: list[list[Candidate]]
    # The web pages that were searched, by source id. They are not stored yet.
    pages: dict[str, Snapshot]
    statistics: pb.TermStatistics
    warnings: list[pb.Warning]


class Retriever:
    def __init__(
        self, database: Database, indexes: TextIndexes, semantic: Semantic, settings: RetrievalSettings
    ) -> None:
        self._database, self._indexes, self._semantic, self._settings = database, indexes, semantic, settings

    async def retrieve(
        self,
        question: str,
        queries: Sequence[pb.Query],
        bases: Sequence[Base],
        pages: Sequence[Page],
        *,
        public: int,
        limit: int,
        admits: Callable[[str], bool] | None = None,
        reranking: bool = True,
    ) -> Retrieval:
        """Only the first `public` queries are put to the pages. `admits` is asked about each source's URI."""
        wanted = _FILTERED_DEPTH if admits else max(limit, SHORTLIST if reranking else 0)
        neighbours, warnings = await self._semantic.neighbours(bases, queries, depth_for(wanted))

        def rank() -> Retrieval:
            finder = Finder(self._database, self._indexes, bases, pages)
            rankings = finder.find(queries, public, wanted, neighbours)
            if admits:
                rankings = [[one for one in found if admits(one.source.uri)] for found in rankings]
            warnings.extend(self._rerank(queries, rankings) if reranking else ())
            texts = [question, *(text for query in queries for text in (query.query, query.keywords))]
            snapshots = finder.web.snapshots if finder.web else {}
            return Retrieval(
                [found[:limit] for found in rankings], snapshots, finder.corpus.statistics(texts), warnings
            )

        return await asyncio.to_thread(rank)

    def _rerank(self, queries: Sequence[pb.Query], rankings: Sequence[list[Candidate]]) -> list[pb.Warning]:
        if self._settings.rerank_budget_s and is_ready(RERANKER, self._settings):
            try:
                rerank(queries, rankings, self._settings.rerank_budget_s)
            except CitewellError as error:
                return [pb.Warning(reason=error.reason, message=error.message, subject=RERANKER.repository)]
        return []
