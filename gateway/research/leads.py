"""What a node could search for or read next, and the requests that do so."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from copy import deepcopy

from citewell import v1 as pb

# What is left of a lead's score when the next reading does not propose it again.
_FADING = 0.3
_LEAST_SCORE = 0.02
_PASSAGES_FOR_A_VALUE, _PASSAGES_FOR_A_HOP = 30, 10
_PAGES_FOR_A_HOP = 2
_WHOLE_CHARACTERS = 6000


class Leads:
    """A queue by score. No lead is taken twice."""

    def __init__(self) -> None:
        self._waiting: dict[object, pb.Lead] = {}
        self._tried: set[object] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def need_pages(self) -> bool:
        return any(lead.uri for lead in self._waiting.values())

    def add(self, leads: Iterable[pb.Lead]) -> None:
        for lead in leads:
            key = _key(lead)
            is_usable = _words(lead.query) or lead.query.HasField("read")
            if is_usable and key not in self._tried and lead.score >= self._waiting.get(key, lead).score:
                self._waiting[key] = deepcopy(lead)

    def replace(self, leads: Sequence[pb.Lead]) -> None:
        """For a chain, whose newest link decides what is missing. No lead means that nothing is."""
        for lead in self._waiting.values():
            lead.score *= _FADING if leads else 0
        self.add(leads)
        self._waiting = {key: lead for key, lead in self._waiting.items() if lead.score >= _LEAST_SCORE}

    def take(self, count: int) -> list[pb.Lead]:
        best = sorted(self._waiting, key=lambda key: -self._waiting[key].score)[:count]
        self._tried.update(best)
        return [self._waiting.pop(key) for key in best]

    def exclude(self, results: Iterable[pb.QueryResult]) -> None:
        self._tried.update(_key(pb.Lead(query=result.query)) for result in results)


def search_requests(node: pb.Node, leads: Sequence[pb.Lead], number: int) -> list[pb.SearchRequest]:
    """One for all the queries, so that a page which several find is read once, and one for each page to fetch."""
    queries = [lead for lead in leads if not lead.uri]
    for_a_value = node.goal == pb.GOAL_VALUES
    later_pages = _PAGES_FOR_A_HOP * len(queries) if for_a_value else -(-node.max_pages // 2)

    def request(leads: Sequence[pb.Lead], scope: pb.Scope, pages: int) -> pb.SearchRequest:
        # With the web off no query leaves, and the pages that the caller named are searched too.
        return pb.SearchRequest(
            queries=[lead.query for lead in leads if not (lead.private and scope.web)],
            private_queries=[lead.query for lead in leads if lead.private and scope.web],
            scope=scope,
            question=node.question.question if for_a_value and not node.private else node.plan.question,
            domain=node.plan.domain,
            max_passages=(_PASSAGES_FOR_A_VALUE if number == 1 else _PASSAGES_FOR_A_HOP) * for_a_value,
            max_pages=pages,
            whole_characters=_WHOLE_CHARACTERS * (node.whole_pages or node.goal == pb.GOAL_ROWS),
            # Analysis reranks what can be a link of a chain.
            skip_reranking=for_a_value,
        )

    requests = [request(queries, node.scope, node.max_pages if number == 1 else later_pages)] if queries else []
    return requests + [request([lead], _only_page(node.scope, lead.uri), 1) for lead in leads if lead.uri]


def _only_page(scope: pb.Scope, uri: str) -> pb.Scope:
    narrowed = deepcopy(scope)
    narrowed.web, narrowed.urls[:] = False, [uri]
    del narrowed.knowledge_bases[:]
    return narrowed


def _key(lead: pb.Lead) -> object:
    query = lead.query
    if query.HasField("read"):
        return tuple(query.source_ids), query.read.start, query.read.end
    return _words(query), lead.uri, tuple(query.source_ids)


def _words(query: pb.Query) -> str:
    """Without letter case and punctuation; "+" and "#" tell C, C++ and C# apart."""
    return " ".join(re.findall(r"[\w+#]+", unicodedata.normalize("NFKC", query.keywords or query.query).casefold()))
