"""Finds the likeliest chains of passages: a first link that fits the question, then links that add to it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import mul
from typing import NamedTuple

from ..small_models import SmallModels
from .lookup import Clue, Lookup

Chain = tuple[Clue, ...]

_MOST_LINKS = 4
_BEAM = 6
_FIRSTS_RERANKED, _OTHERS_RERANKED = 12, 12
# Even a chain that looks complete lends some of its standing to what would follow it.
_LEAST_GOING_ON = 0.3
# What the reranker is taken to say of a passage that it has not seen.
_UNSEEN_RELEVANCE = -4.0
_LOGIT_SCALE = 10
_TIED = 0.3


class First(NamedTuple):
    relevance: float
    search_score: float
    # The share of the question that it holds.
    coverage: float
    # Whether the question names its title, and that times the title's share of the question.
    named: float
    named_share: float


class Next(NamedTuple):
    relevance: float
    search_score: float
    lead_score: float
    # The share of the question that it adds to the chain, and its part of all that the chain lacks.
    gain: float
    gain_of_rest: float
    # Whether the question names its title, if the chain has no passage on that subject yet.
    named: float
    # Whether the chain names its title, where the question does not; and that times the naming sentence's fit.
    led_to: float
    led_to_aptly: float
    # Whether it names the title of a link.
    leads_back: float
    # The rarest name that it shares with the chain, and not with the question.
    shared_name: float
    same_subject: float

    @property
    def is_tied(self) -> bool:
        return bool(self.same_subject) or max(self.named, self.led_to, self.leads_back, self.shared_name) >= _TIED


class End(NamedTuple):
    bias: float
    coverage: float
    relevance: float
    several_links: float
    question_length: float


class Weights(NamedTuple):
    first: First
    next: Next
    end: End


# What each measurement adds to the log-odds of a link, field by field. benchmarks/chain_weights.py fits them.
WITH_RERANKER = Weights(
    First(6.9, 0.4, 3.0, 0.7, 2.8),
    Next(3.1, -4.2, 1.6, 7.7, 4.6, 2.2, 4.5, 0.2, 0.6, 2.2, 0.7),
    End(1.9, 3.5, 1.7, 5.2, -5.1),
)
BY_WORDS = Weights(
    First(0.0, 5.9, 6.1, 1.9, 3.5),
    Next(0.0, -1.0, 2.1, 6.2, 4.8, 3.3, 4.3, 1.3, 1.0, 2.9, 2.0),
    End(7.4, 4.4, 0.0, 4.6, -7.1),
)


class Links:
    """Measures what speaks for a passage as the first link of a chain or as the next one, and for ending a chain."""

    def __init__(self, lookup: Lookup, clues: Sequence[Clue]) -> None:
        self._lookup, self._question = lookup, lookup.question
        self._held = {clue: clue.terms & lookup.question.terms for clue in clues}
        self.named = {clue: clue.named_in(lookup.question.wording) for clue in clues}
        self.tie = cache(self._tie)
        self._summary = cache(self._summarise)

    def first(self, clue: Clue) -> First:
        named, title = self.named[clue]
        share = self._question.share
        return First(_relevance(clue), clue.search_score, share(self._held[clue]), named, named * share(set(title)))

    def next(self, chain: tuple[Clue, ...], clue: Clue) -> Next:
        held, coverage, subjects = self._summary(chain)
        named, title = self.named[clue]
        gain = self._question.share(self._held[clue] - held)
        ties = [self.tie(link, clue) for link in chain]
        return Next(
            _relevance(clue),
            clue.search_score,
            clue.lead_score,
            gain,
            gain / (1.1 - coverage),
            0.0 if subjects.issuperset(title) else named,
            *map(max, zip(*ties, strict=True)),
        )

    def end(self, chain: tuple[Clue, ...]) -> End:
        length = min(len(self._question.terms), 15) / 15 if self._question.language == "en" else 0.3
        return End(1, self._summary(chain)[1], max(map(_relevance, chain)), len(chain) > 1, length)

    def connection(self, clue: Clue, chain: Sequence[Clue]) -> float:
        """How firmly a link is tied to the question or to another link."""
        ties = (self.tie(other, clue) for other in chain if other is not clue)
        return max([self.named[clue][0], *(max(to, back, 0.5 * shared) for to, _, back, shared, _ in ties)])

    def _summarise(self, chain: tuple[Clue, ...]) -> tuple[set[str], float, set[str]]:
        held = {term for link in chain for term in self._held[link]}
        subjects = {term for link in chain if self.named[link][0] for term in self.named[link][1]}
        return held, self._question.share(held), subjects

    def _tie(self, link: Clue, clue: Clue) -> tuple[float, float, float, float, float]:
        """How one passage leads to another: the last five fields of Next."""
        asked = self._question.wording.terms
        if clue.titles[:1] == link.titles[:1] and clue.titles[-1:] == link.titles[-1:]:
            return 0, 0, 0, 0, 1
        led_to, title = clue.named_in(link.wording)
        if asked.issuperset(title) or link.label_terms.issuperset(title):
            led_to *= 0.3
        sentences = [unit.terms for unit in link.units if not unit.terms.isdisjoint(title)] if led_to else []
        aptness = max((self._question.share(sentence - link.label_terms) for sentence in sentences), default=0)
        names = [name.terms for name in link.wording.names if clue.wording.holds(name.terms)]
        shared = max((self._lookup.row.rarity(name) for name in names if asked.isdisjoint(name)), default=0)
        return led_to, led_to * aptness, link.named_in(clue.wording)[0], shared, 0


def _relevance(clue: Clue) -> float:
    return (_UNSEEN_RELEVANCE if clue.relevance is None else clue.relevance) / _LOGIT_SCALE


def score(weights: Sequence[float], measured: Sequence[float]) -> float:
    return float(sum(map(mul, weights, measured)))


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


def find_chains(lookup: Lookup, models: SmallModels | None) -> Chains:
    """The reranker is slow, so it sees only the passages that words alone make likely."""
    links = Links(lookup, lookup.clues)
    if models is None:
        return _search(lookup.clues, links, BY_WORDS)
    firsts = sorted(lookup.clues, key=lambda clue: -score(BY_WORDS.first, links.first(clue)))
    _rerank(lookup, firsts[:_FIRSTS_RERANKED], models)
    others = [clue for clue in _search(lookup.clues, links, WITH_RERANKER).ranked if clue.relevance is None]
    _rerank(
        lookup,
        others[: _OTHERS_RERANKED if len(lookup.row.brief.request.results) > 1 else _OTHERS_RERANKED // 3],
        models,
    )
    chains = _search([clue for clue in lookup.clues if clue.relevance is not None], links, WITH_RERANKER)
    chains.ranked += [clue for clue in others if clue.relevance is None]
    return chains


def _rerank(lookup: Lookup, clues: Sequence[Clue], models: SmallModels) -> None:
    for clue in clues:
        clue.relevance = models.relevance(lookup.question.text, f"{clue.label}: {clue.wording.text[:2000]}")


def _search(clues: Sequence[Clue], links: Links, weights: Weights) -> Chains:
    firsts = softmax([score(weights.first, links.first(clue)) for clue in clues])
    presence = dict(zip(clues, firsts, strict=True))
    beam = _likeliest([((clue,), chance) for clue, chance in presence.items()])
    chains = Chains()
    while beam:
        longer: list[tuple[Chain, float]] = []
        for chain, chance in beam:
            rest = [clue for clue in clues if clue not in chain] if len(chain) < _MOST_LINKS else []
            measured = [links.next(chain, clue) for clue in rest]
            scores = [score(weights.next, each) for each in measured]
            ending = softmax([score(weights.end, links.end(chain)), *scores])[0]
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
