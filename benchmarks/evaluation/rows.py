"""A measured figure with its 95% interval, and the table of them."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import TypeVar

T = TypeVar("T")

_Z = 1.96
_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """The value is NaN if the sample cannot give one."""

    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Row:
    measure: str
    estimate: Estimate
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"≥ {self.at_least:.2f}"
        return "" if self.at_most is None else f"≤ {self.at_most:.2f}"

    @property
    def outcome(self) -> str:
        value = self.estimate.value
        if not self.target or math.isnan(value):
            return ""
        short = self.at_least is not None and value < self.at_least
        over = self.at_most is not None and value > self.at_most
        return "MISSED" if short or over else "met"


def proportion(outcomes: Sequence[bool]) -> Estimate:
    """With Wilson's interval, which stays honest near 0 and 1."""
    if not (n := len(outcomes)):
        return Estimate(math.nan, math.nan, math.nan, 0)
    share = sum(outcomes) / n
    centre = share + _Z**2 / (2 * n)
    spread = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
    scale = 1 + _Z**2 / n
    return Estimate(share, max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale), n)


def mean(values: Sequence[float]) -> Estimate:
    return bootstrap(values, fmean)


def bootstrap(items: Sequence[T], statistic: Callable[[Sequence[T]], float]) -> Estimate:
    """With a seeded percentile interval. Items that depend on each other should be passed as one."""
    value = statistic(items) if items else math.nan
    if math.isnan(value):
        return Estimate(math.nan, math.nan, math.nan, len(items))
    draw = random.Random(0)
    resampled = (statistic(draw.choices(items, k=len(items))) for _ in range(_RESAMPLES))
    ordered = sorted(each for each in resampled if not math.isnan(each))
    return Estimate(value, ordered[len(ordered) // 40], ordered[-1 - len(ordered) // 40], len(items))


def auroc(scored: Sequence[tuple[float, bool]]) -> float:
    """The chance that a true item outscores a false one; a tie counts half. NaN without both kinds."""
    wins, false_below = 0.0, 0
    for _, tied in groupby(sorted(scored), key=lambda pair: pair[0]):
        labels = [label for _, label in tied]
        true, false = sum(labels), len(labels) - sum(labels)
        wins += true * (false_below + false / 2)
        false_below += false
    pairs = false_below * (len(scored) - false_below)
    return wins / pairs if pairs else math.nan


def table(rows: Sequence[Row]) -> str:
    """In Markdown, aligned so that it reads in a terminal too."""
    lines = [("measure", "figure", "95% interval", "n", "target", ""), *map(_cells, rows)]
    widths = [max(1, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _cells(row: Row) -> tuple[str, ...]:
    found = row.estimate
    if math.isnan(found.value):
        return row.measure, "none", "", str(found.n), row.target, ""
    interval = f"{found.low:.3f} to {found.high:.3f}"
    return row.measure, f"{found.value:.3f}", interval, str(found.n), row.target, row.outcome
