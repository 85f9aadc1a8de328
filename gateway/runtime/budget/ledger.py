"""What a run has spent, and how the rest is shared among its steps."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from pydantic import Field

from citewell import v1 as pb
from citewell._server.budgets import FIELDS, Bound, bounds_of, reached_in, reached_warning
from citewell._server.settings import EnvironmentSettings

# A smaller share might not pay for one call of a model that thinks, so steps would rather take turns.
_USEFUL_TOKENS = 32_768
# With this many useful shares for each, one more share is kept for steps that begin meanwhile.
_AMPLE = 4
_SHARED: tuple[Bound, ...] = ("tokens", "cost")
_WITHOUT_A_MODEL = (pb.STAGE_SEARCH, pb.STAGE_CONFIDENCE)

Amounts = dict[Bound, float]


class BudgetSettings(EnvironmentSettings):
    # The defaults stop a run that has gone astray, and are far above what a deep run or a large schema needs.
    max_run_tokens: int = Field(default=5_000_000, ge=0, lt=2**63, description="The most tokens for one run.")
    max_run_cost: float | None = Field(default=None, ge=0, allow_inf_nan=False, description="The most money.")
    max_run_seconds: float = Field(default=6 * 3600, ge=0, allow_inf_nan=False, description="The most time.")
    max_run_pages: int = Field(default=5000, ge=0, lt=2**31, description="The most pages fetched.")

    def tightened(self, asked: pb.RunBudget) -> Amounts:
        """The lower of the caller's bound and the operator's."""
        most = bounds_of(asked)
        for bound, name in FIELDS.items():
            if (own := getattr(self, name.replace("max_", "max_run_"))) is not None:
                most[bound] = min(own, most.get(bound, own))
        return most


def amounts(usage: pb.Usage) -> Amounts:
    return {"tokens": usage.prompt_tokens + usage.completion_tokens, "cost": usage.cost, "pages": usage.pages_fetched}


@dataclass
class Share:
    """The tokens and money that one step has left."""

    ledger: "Ledger"
    left: Amounts
    # What its calls have met. The ledger hears of it only from the step's result.
    reached: Bound | None = None

    def take(self, spent: Amounts, times: float = 1) -> None:
        for bound in self.left:
            self.left[bound] -= times * spent[bound]


current_share: ContextVar[Share | None] = ContextVar("share", default=None)


class Ledger:
    def __init__(self, run: pb.ResearchRun, settings: BudgetSettings) -> None:
        """It begins with what the run spent before its last pause or takeover."""
        self._most = settings.tightened(
            run.refinement.budget if run.refinement.HasField("budget") else run.request.budget
        )
        self._spent = {step.step: amounts(step.usage) for step in run.usage.steps}
        self._reached = reached_in(run.warnings)
        worked_s = max((step.work_time.ToMicroseconds() / 1e6 for step in run.usage.steps), default=0)
        self._began = time.monotonic() - worked_s
        # Searches take their pages from here as they go. A replayed step's are taken when it is recorded.
        self.pages_left = self._most["pages"] - self._total("pages")
        self._has_analysed = False
        self._expected: set[str] = set()
        self._shares: dict[str, Amounts] = {}
        self._changed = asyncio.Event()

    @property
    def seconds_left(self) -> float:
        return self._most["time"] - (time.monotonic() - self._began)

    @property
    def cut_short_by(self) -> Bound | None:
        """The same on a replay only once every step that could reach a bound has ended."""
        return next((bound for bound in FIELDS if bound in self._reached), None)

    def expect(self, name: str, stage: pb.Stage.ValueType) -> None:
        """Steps that run side by side are all made before the first begins, so it knows whom to share with."""
        if stage not in _WITHOUT_A_MODEL:
            self._expected.add(name)

    @asynccontextmanager
    async def sharing(self, name: str) -> AsyncIterator[None]:
        """Around a step's work. Its share is held until `close`."""
        while (granted := self._grant() if name in self._expected else {}) is None:
            self._changed.clear()
            await self._changed.wait()
        self._expected.discard(name)
        self._shares[name] = granted
        with self._spending(granted):
            yield

    def undivided(self) -> AbstractContextManager[None]:
        """Around work that has no steps, and makes its calls one after another."""
        return self._spending({bound: self._free(bound) for bound in _SHARED if bound in self._most})

    @contextmanager
    def _spending(self, granted: Amounts) -> Iterator[None]:
        before = current_share.set(Share(self, dict(granted)))
        try:
            yield
        finally:
            current_share.reset(before)

    def record(self, step: pb.StepUsage, warnings: Iterable[pb.Warning]) -> None:
        """Counts a step that has ended or been replayed, once, and stamps it with the run's clock."""
        if step.step not in self._spent and step.step not in self._shares:
            self.pages_left -= step.usage.pages_fetched
        self._spent[step.step] = amounts(step.usage)
        self._reached |= reached_in(warnings)
        self._has_analysed |= step.stage == pb.STAGE_ANALYSIS
        step.work_time.FromMicroseconds(round((time.monotonic() - self._began) * 1e6))
        self.close(step.step)

    def close(self, name: str) -> None:
        self._expected.discard(name)
        self._shares.pop(name, None)
        self._changed.set()

    def useful_shares(self, left: Amounts) -> float:
        tokens = self._total("tokens")
        useful: Amounts = {"tokens": _USEFUL_TOKENS, "cost": tokens and _USEFUL_TOKENS * self._total("cost") / tokens}
        return min((left[bound] / useful[bound] for bound in left if useful[bound]), default=math.inf)

    def _grant(self) -> Amounts | None:
        """An equal share of what is free. None if it would be too small, and another step may yet return some."""
        tokens = self._total("tokens")
        free = {bound: self._free(bound) for bound in _SHARED if bound in self._most}
        enough_for = self.useful_shares(free)
        if "cost" in free and not (tokens or self._has_analysed):
            # Only the services know the prices, so one step goes first and shows them, or that there is no model.
            enough_for = 0
        if enough_for < 1 and any(self._shares.values()):
            return None
        among = len(self._expected)
        among = among + 1 if enough_for >= _AMPLE * (among + 1) else max(1, min(among, int(enough_for)))
        return {bound: amount / among for bound, amount in free.items()}

    def _free(self, bound: Bound) -> float:
        held = sum(share.get(bound, 0) for share in self._shares.values())
        return max(0, self._most[bound] - self._total(bound) - held)

    def _total(self, bound: Bound) -> float:
        return sum(spent[bound] for spent in self._spent.values())


def has_small_share() -> bool:
    share = current_share.get()
    return share is not None and share.ledger.useful_shares(share.left) < 1


def out_of_time() -> pb.Warning | None:
    """Inside a step. One that leaves work undone for it must put the warning in its result."""
    share = current_share.get()
    return reached_warning("time") if share and share.ledger.seconds_left <= 0 else None


def reason_to_stop(*, needs_pages: bool = False) -> pb.Warning | None:
    """Likewise, for any bound. A search tells of its own lack of pages, but a page that is named is always read."""
    share = current_share.get()
    if share and needs_pages and share.ledger.pages_left <= 0:
        return reached_warning("pages")
    return reached_warning(bound) if share and (bound := share.reached or share.ledger.cut_short_by) else out_of_time()
