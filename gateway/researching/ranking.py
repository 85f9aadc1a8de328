"""Merges the rankings of several queries. Their scores cannot be compared, so only ranks count."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

# Reciprocal rank fusion's usual 60 suits long lists; with a few dozen hits, a first place should count for more.
_DAMPING = 10
# How many of each query's best sources are let in before the merged ranking decides.
_RESERVED_PLACES = 2


def fuse(rankings: Iterable[Sequence[str]]) -> list[str]:
    """Every item of the rankings, the best first. Ties keep the order of first appearance."""
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for rank, item in enumerate(ranking):
            scores[item] += 1 / (_DAMPING + rank)
    return sorted(scores, key=lambda item: -scores[item])


def choose(order: Sequence[str], staying: set[str], newest: Iterable[Sequence[str]], places: int) -> list[str]:
    """Picks from `order`, and keeps its order: all that stay, then each of the newest rankings' best, then the rest."""
    candidates, precedence = set(order), dict.fromkeys(order, _RESERVED_PLACES)
    for ranking in newest:
        for rank, item in enumerate([item for item in ranking if item in candidates][:_RESERVED_PLACES]):
            precedence[item] = min(precedence[item], rank)
    others = sorted((item for item in order if item not in staying), key=precedence.__getitem__)
    chosen = staying | set(others[: max(0, places - len(staying))])
    return [item for item in order if item in chosen]
