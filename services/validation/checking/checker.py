"""The one way to check: code settles what it can, and a judge has the rest."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import cache
from typing import Protocol

from citewell import v1 as pb
from citewell._server import limits
from citewell._server.llm import ModelSession, with_fallback
from citewell.errors import InvalidArgument

from ..grading.copies import copy_groups
from .antecedents import in_their_places
from .case import Case
from .evidence import Excerpt, blocks_of, cut
from .local import LocalJudge
from .model import ModelJudge
from .rules import settle

_PASSAGES_PER_CLAIM = 5


class Judge(Protocol):
    def judge(self, cases: Sequence[Case]) -> AsyncIterator[tuple[Case, pb.ClaimResult]]:
        """Each case with its result, in any order. What it has given stands if it then fails."""


async def check_claims(
    request: pb.CheckClaimsRequest, model: ModelSession | None, local: LocalJudge
) -> pb.CheckClaimsResponse:
    _check(request)
    cases = await asyncio.to_thread(lambda: list(_cases(request)))
    # A thread for each, so that a call which is cancelled stops at the next claim.
    results = {case: await asyncio.to_thread(settle, case) for case in cases if case}

    async def judge_the_rest(judge: Judge) -> None:
        async for case, result in judge.judge([case for case, result in results.items() if result is None]):
            results[case] = result

    fallback: Judge = local
    done = await with_fallback("checking", model, ModelJudge, fallback, judge_the_rest)
    reply = done.stamp(pb.CheckClaimsResponse(results=[(case and results[case]) or pb.ClaimResult() for case in cases]))
    reply.warnings.extend(local.warnings)
    return reply


def _check(request: pb.CheckClaimsRequest) -> None:
    limits.check_size(len(request.claims), limits.MOST_CLAIMS, "There are {} claims", "claims")
    length = sum(len(span.text) for span in request.evidence) + sum(len(each.text) for each in request.passages)
    limits.check_size(length, limits.LONGEST_EVIDENCE, "The evidence has {} characters", "evidence")
    passages = {passage.id for passage in request.passages}
    for claim in (claim for claim in request.claims if claim.evidence_indexes or claim.passage_ids):
        if not claim.code:
            limits.check_size(len(claim.text), limits.LONGEST_STATEMENT, "A claim has {} characters", "claims")
        in_range = all(0 <= index < len(request.evidence) for index in claim.evidence_indexes)
        if not (in_range and passages.issuperset(claim.passage_ids)):
            raise InvalidArgument("A claim names evidence that the request does not have.", field="claims")
        if claim.quotes:
            raise InvalidArgument("A claim has quotes, and names other evidence too.", field="claims")


def _cases(request: pb.CheckClaimsRequest) -> Iterator[Case | None]:
    """None for a claim that has passed and needs no new check. Evidence that claims share is cut once."""
    sources = {source.id: source for source in request.sources}
    passages = {passage.id: (number, passage) for number, passage in enumerate(request.passages, len(request.evidence))}
    groups = cache(lambda: dict(zip(sources, copy_groups(list(sources.values())), strict=True)))

    def group(source_id: str) -> object:
        return groups().get(source_id, source_id)

    @cache
    def excerpts(key: int | str) -> list[Excerpt]:
        if isinstance(key, int):
            return cut([request.evidence[key]], key)
        number, passage = passages[key]
        return cut(blocks_of(passage, sources.get(passage.source_id, pb.Source())), number)

    for claim in in_their_places(request.claims):
        if claim is None:
            yield None
        elif claim.evidence_indexes or claim.passage_ids or (claim.query and not claim.quotes):
            own = set(map(group, claim.excluded_source_ids))
            ids = [id_ for id_ in claim.passage_ids if not own or group(passages[id_][1].source_id) not in own]
            keys = dict.fromkeys([*claim.evidence_indexes, *ids[:_PASSAGES_PER_CLAIM]])
            yield Case(claim, request.question, sources, [each for key in keys for each in excerpts(key)])
        else:
            yield Case(claim, request.question, sources)
