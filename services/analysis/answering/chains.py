"""Finds the likeliest chains of passages: a first link that fits the question, then links that add to it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..small_models import SmallModels
from .case import Case, Clue
from .links import Links, Weights
from .weights import BY_WORDS, WITH_RERANKER

Chain = tuple[Clue, ...]

_MOST_LINKS = 4
_BEAM = 6
_FIRSTS_RERANKED, _OTHERS_RERANKED = 12, 12
# Even a chain that looks complete lends some of its standing to what would follow it.
_LEAST_GOING_ON = 0.3


@dataclass
class Chains:
    # Whole chains with their probabilities, the likeliest first.
    complete: list[tuple[Chain, float]] = field(default_factory=list)
    # Beginnings, with the probability that a further link follows them.
    open: list[tuple[Chain, float]] = field(default_factory=list)
    # Every passage, by its chance of being in the chain.
    ranked: list[Clue] = field(default_factory=list)

    @property
    def best(self) -> Chain:
        return self.complete[0][0] if self.complete else ()


def find_chains(case: Case, links: Links, models: SmallModels | None) -> Chains:
    """The reranker is slow, so it sees only the passages that words alone make likely."""
    if models is None:
        return _search(case.clues, links, BY_WORDS)
    firsts = sorted(case.clues, key=lambda clue: -BY_WORDS.first.score(links.first(clue)))
    _rerank(case, firsts[:_FIRSTS_RERANKED], models)
    others = [clue for clue in _search(case.clues, links, WITH_RERANKER).ranked if clue.relevance is None]
    _rerank(case, others[: _OTHERS_RERANKED if len(case.results) > 1 else _OTHERS_RERANKED // 3], models)
    chains = _search([clue for clue in case.clues if clue.relevance is not None], links, WITH_RERANKER)
    chains.ranked += [clue for clue in others if clue.relevance is None]
    return chains


def _rerank(case: Case, clues: Sequence[Clue], models: SmallModels) -> None:
    for clue in clues:
        clue.relevance = models.relevance(case.question.text, f"{clue.label}: {clue.wording.text[:2000]}")


def _search(clues: Sequence[Clue], links: Links, weights: Weights) -> Chains:
    firsts = softmax([weights.first.score(links.first(clue)) for clue in clues])
    presence = dict(zip(clues, firsts, strict=True))
    beam = _likeliest([((clue,), chance) for clue, chance in presence.items()])
    chains = Chains()
    while beam:
        longer: list[tuple[Chain, float]] = []
        for chain, chance in beam:
            rest = [clue for clue in clues if clue not in chain] if len(chain) < _MOST_LINKS else []
            measured = [links.next(chain, clue) for clue in rest]
            scores = [weights.next.score(each) for each in measured]
            ending = softmax([weights.end.score(links.end(chain)), *scores])[0]
            going_on = chance * max(1 - ending, _LEAST_GOING_ON)
            chains.open.append((chain, going_on))
            whole = chance
            for clue, each, share in zip(rest, measured, softmax(scores), strict=True):
                presence[clue] += going_on * share
                # A passage that only has more of the question's words may be relevant, but it is no link.
                if each.is_tied:
                    longer.append(((*chain, clue), chance * (1 - ending) * share))
                    whole -= longer[-1][1]
            chains.complete.append((chain, whole))
        beam = _likeliest(longer)
    ranked = sorted(clues, key=lambda clue: -presence[clue])
    return Chains(_likeliest(chains.complete), _likeliest(chains.open), ranked)


def _likeliest(chains: Sequence[tuple[Chain, float]]) -> list[tuple[Chain, float]]:
    """The same passages in another order are the same chain; its likeliest order stands for it."""
    orders: dict[frozenset[Clue], Chain] = {}
    totals: dict[frozenset[Clue], float] = defaultdict(float)
    for chain, chance in sorted(chains, key=lambda pair: -pair[1]):
        orders.setdefault(frozenset(chain), chain)
        totals[frozenset(chain)] += chance
    return [(orders[key], totals[key]) for key in sorted(totals, key=lambda key: -totals[key])[:_BEAM]]


def softmax(scores: Sequence[float]) -> list[float]:
    top = max(scores, default=0.0)
    powers = [math.exp(score - top) for score in scores]
    total = sum(powers)
    return [power / total for power in powers]
