"""What the model calls of one step may still spend."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from citewell import v1 as pb
from citewell._server.budgets import Bound, bounds_of

from .errors import BudgetReached
from .settings import Profile


class Allowance:
    def __init__(self, budget: pb.Budget, profile: Profile, model: str, spent: pb.Usage) -> None:
        self._most, self._profile, self._model, self._spent = bounds_of(budget), profile, model, spent
        self._ends_at = time.monotonic() + self._most.get("time", math.inf)
        self._held_tokens, self._held_cost = 0, 0.0
        self._released = asyncio.Event()

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[float]:
        """Ends a call when the run's time is up. Yields the seconds that are left."""
        if (left_s := self._ends_at - time.monotonic()) <= 0:
            raise BudgetReached("time")
        try:
            async with asyncio.timeout(left_s if left_s < math.inf else None):
                yield left_s
        except TimeoutError:
            raise BudgetReached("time") from None

    @asynccontextmanager
    async def holding(self, prompt_tokens: int, least: int, wanted: int) -> AsyncIterator[tuple[int, Bound]]:
        """Sets a request's greatest cost aside, so that requests side by side cannot overspend together.

        Yields the cap on its reply, from `least` to `wanted` tokens, and the tightest bound. Most of what is held
        comes back unspent, so a request that cannot have all it wants first waits for the others.
        """
        while self._held_tokens and self._longest_reply(prompt_tokens)[0] < wanted:
            self._released.clear()
            await self._released.wait()
        affordable, bound = self._longest_reply(prompt_tokens)
        if affordable < least:
            raise BudgetReached(bound)
        cap = int(min(wanted, affordable))
        tokens, cost = prompt_tokens + cap, self._cost(prompt_tokens, cap)
        self._held_tokens, self._held_cost = self._held_tokens + tokens, self._held_cost + cost
        try:
            yield cap, bound
        finally:
            self._held_tokens, self._held_cost = self._held_tokens - tokens, self._held_cost - cost
            self._released.set()

    def longest_prompt(self, reply_tokens: int) -> float:
        """In tokens: what the budget allows beside such a reply."""
        tokens = self._most.get("tokens", math.inf) - self._spent.prompt_tokens - self._spent.completion_tokens
        money = self._most.get("cost", math.inf) - self._spent.cost - self._cost(0, reply_tokens)
        return min(tokens - reply_tokens, money / price if (price := self._cost(1, 0)) else math.inf)

    def _longest_reply(self, prompt_tokens: int) -> tuple[float, Bound]:
        """In tokens, and the bound that makes it so."""
        used = self._spent.prompt_tokens + self._spent.completion_tokens + self._held_tokens
        by_tokens = self._most.get("tokens", math.inf) - used - prompt_tokens
        money = self._most.get("cost", math.inf) - self._spent.cost - self._held_cost - self._cost(prompt_tokens, 0)
        by_cost = money / price if (price := self._cost(0, 1)) else math.copysign(math.inf, money)
        return (by_tokens, "tokens") if by_tokens <= by_cost else (by_cost, "cost")

    def _cost(self, prompt_tokens: int, reply_tokens: int) -> float:
        return self._profile.cost(self._model, prompt_tokens, reply_tokens)
