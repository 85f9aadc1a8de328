"""Checks claims against what a search finds: each claim is a lead of a node, and validation is its reader."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._server import limits

from ..runtime.context import RunContext, gather

_CLAIMS_PER_NODE = 10
_NODES_AT_ONCE = 4
# Validation reads the first five that count.
_PASSAGES_PER_CLAIM = 20
_PAGES_PER_CLAIM = 3


@dataclass(frozen=True)
class Verified:
    # One for each claim.
    results: list[pb.ClaimResult]
    # All that were admitted, graded.
    sources: list[pb.Source]


async def verify_by_search(
    context: RunContext,
    claims: Sequence[pb.Claim],
    scope: pb.Scope,
    *,
    own_sources: Sequence[pb.Source] = (),
    source_ids: Sequence[str] = (),
    minimum_tier: int = 0,
    name: str = "verify",
) -> Verified:
    """`own_sources` are those that the claims exclude. With `source_ids`, only those sources are searched."""
    from .investigate import investigate

    async def prepare() -> pb.PrepareClaimsResponse:
        request = pb.PrepareClaimsRequest(claims=claims)
        for claim in request.claims:
            claim.ClearField("quotes")
        return await context.call(pb.STAGE_VALIDATION, context.services.validation.PrepareClaims, request)

    if not all(claim.query and not claim.quotes for claim in claims):
        claims = (await context.step(f"{name}/queries", pb.STAGE_VALIDATION, prepare)).claims
    nodes = []
    for number, first in enumerate(range(0, len(claims), _CLAIMS_PER_NODE), 1):
        batch = claims[first : first + _CLAIMS_PER_NODE]
        node = pb.Node(
            question=pb.SubQuestion(id=f"{name}-{number}"),
            claims=batch,
            given_sources=own_sources,
            scope=scope,
            limits=limits.resolve_limits(overrides=pb.Limits(max_rounds=1, minimum_tier=minimum_tier or None)),
            max_pages=2 + _PAGES_PER_CLAIM * len(batch),
        )
        for claim in batch:
            query = pb.Query(query=claim.query, priority=1, source_ids=source_ids, max_passages=_PASSAGES_PER_CLAIM)
            node.leads.add(query=query, private=claim.private)
        nodes.append(node)
    found: list[pb.NodeResult] = []
    for first in range(0, len(nodes), _NODES_AT_ONCE):
        wave = nodes[first : first + _NODES_AT_ONCE]
        found += await gather(*(context.child(investigate, node.question.id, node) for node in wave))
    sources = {source.id: source for result in found for source in result.sources}
    return Verified([verdict for result in found for verdict in result.verdicts], list(sources.values()))


async def check(
    context: RunContext, node: pb.Node, found: pb.SearchResponse, admitted: Sequence[pb.Source]
) -> pb.CheckClaimsResponse:
    """Holds each of the node's claims against the hits of its own query. It is called inside a step."""
    ids = {source.id for source in admitted}
    passages = {passage.id: passage for passage in found.passages if passage.source_id in ids}
    request = pb.CheckClaimsRequest(
        options=context.options,
        claims=node.claims,
        passages=passages.values(),
        sources=[*node.given_sources, *admitted],
    )
    for claim in request.claims:
        # Queries that differ only in punctuation were searched for once.
        own = (result for result in found.results if _words(result.query.query) == _words(claim.query))
        claim.passage_ids.extend(hit.passage_id for result in own for hit in result.hits if hit.passage_id in passages)
    reply = await context.call(pb.STAGE_VALIDATION, context.services.validation.CheckClaims, request)
    # Grading has told of the caller's own documents.
    for source in (source for source in found.sources if source.id not in ids and not source.knowledge_base):
        message = f"{source.uri} was left out, as a source that is retracted or in too low a tier."
        reply.warnings.add(reason="SOURCE_REJECTED", message=message, subject=source.uri)
    return reply


def _words(query: str) -> list[str]:
    return re.findall(r"\w+", query.casefold())
