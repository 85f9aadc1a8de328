"""Puts what a step has left into each request that it sends, and takes off what the reply cost."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from citewell import v1 as pb
from citewell._server.budgets import reached_in, reached_warning

from .ledger import Amounts, Share, amounts, current_share

Stub = TypeVar("Stub")

# The rest is for checking the sentences, which goes on while they are drafted.
_PART_FOR_DRAFTING = 2 / 3


def metered(stub: Stub, *methods: str) -> Stub:
    """The stub, with these unary methods held to the budget whenever a step calls them."""
    for name in methods:
        setattr(stub, name, partial(within_budget, getattr(stub, name)))
    return stub


@contextmanager
def streaming(request: pb.DraftSectionRequest) -> Iterator[Callable[[pb.Usage], None]]:
    """Sets part of the share aside for a draft. Give each reply's usage to what this yields."""
    if not (share := current_share.get()):
        yield lambda _: None
        return
    held = {bound: amount * _PART_FOR_DRAFTING for bound, amount in share.left.items()}
    _allow(request.options.budget, held, share)
    share.take(held)

    def settle(usage: pb.Usage) -> None:
        # Only the last reply has one.
        if usage.ByteSize():
            share.take(held, -1)
            share.take(amounts(usage))
            held.update(dict.fromkeys(held, 0))

    try:
        yield settle
    finally:
        share.take(held, -1)


async def within_budget(method: Callable[..., Awaitable[Any]], request: Any, **arguments: Any) -> Any:
    if not (share := current_share.get()):
        return await method(request, **arguments)
    if isinstance(request, pb.SearchRequest):
        reply = await _search(partial(method, **arguments), request, share)
    else:
        _allow(request.options.budget, share.left, share)
        reply = await method(request, **arguments)
        share.take(amounts(reply.usage))
    share.reached = min(reached_in(reply.warnings), default=share.reached)
    return reply


async def _search(send: Callable[..., Awaitable[Any]], request: pb.SearchRequest, share: Share) -> pb.SearchResponse:
    ledger = share.ledger
    allowed = int(max(0, min(request.max_pages, ledger.pages_left))) if request.scope.web else 0
    if is_limited := request.scope.web and allowed < request.max_pages:
        request.options.budget.max_pages = allowed
    ledger.pages_left -= allowed
    try:
        reply: pb.SearchResponse = await send(request)
    finally:
        ledger.pages_left += allowed
    ledger.pages_left -= reply.usage.pages_fetched
    # Pages from the cache cost nothing, but they fill the places that the search was allowed.
    pages = max(reply.usage.pages_fetched, sum(not source.knowledge_base for source in reply.sources))
    if is_limited and pages >= allowed:
        reply.warnings.append(reached_warning("pages"))
    return reply


def _allow(budget: pb.Budget, left: Amounts, share: Share) -> None:
    if "tokens" in left:
        budget.max_tokens = min(max(0, int(left["tokens"])), 2**63 - 1)
    if "cost" in left:
        budget.max_cost = max(0, left["cost"])
    budget.max_seconds = max(0, share.ledger.seconds_left)
