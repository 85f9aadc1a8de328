"""What speaks for a passage as the first link of a chain or as the next one, and for ending a chain."""

from collections.abc import Sequence
from functools import cache
from operator import mul
from typing import NamedTuple

from .case import Case, Clue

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

    def score(self, measured: "First") -> float:
        return _dot(self, measured)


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

    def score(self, measured: "Next") -> float:
        return _dot(self, measured)


class End(NamedTuple):
    bias: float
    coverage: float
    relevance: float
    several_links: float
    question_length: float

    def score(self, measured: "End") -> float:
        return _dot(self, measured)


class Weights(NamedTuple):
    first: First
    next: Next
    end: End


class Tie(NamedTuple):
    """How one passage leads to another."""

    led_to: float
    led_to_aptly: float
    leads_back: float
    shared_name: float
    same_subject: float


class Links:
    def __init__(self, case: Case) -> None:
        self._case, self._question = case, case.question
        self._held = {clue: clue.terms & case.question.terms for clue in case.clues}
        self.named = {clue: clue.named_in(case.question.wording) for clue in case.clues}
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

    def _summarise(self, chain: tuple[Clue, ...]) -> tuple[set[str], float, set[str]]:
        held = {term for link in chain for term in self._held[link]}
        subjects = {term for link in chain if self.named[link][0] for term in self.named[link][1]}
        return held, self._question.share(held), subjects

    def _tie(self, link: Clue, clue: Clue) -> Tie:
        asked = self._question.wording.terms
        if clue.titles[:1] == link.titles[:1] and clue.titles[-1:] == link.titles[-1:]:
            return Tie(0, 0, 0, 0, 1)
        led_to, title = clue.named_in(link.wording)
        if asked.issuperset(title) or link.label_terms.issuperset(title):
            led_to *= 0.3
        sentences = [unit.terms for unit in link.reading.units if not unit.terms.isdisjoint(title)] if led_to else []
        aptness = max((self._question.share(sentence - link.label_terms) for sentence in sentences), default=0)
        names = [name.terms for name in link.wording.names if clue.wording.holds(name.terms)]
        shared = max((self._case.rarity(name) for name in names if asked.isdisjoint(name)), default=0)
        return Tie(led_to, led_to * aptness, link.named_in(clue.wording)[0], shared, 0)


def _relevance(clue: Clue) -> float:
    return (_UNSEEN_RELEVANCE if clue.relevance is None else clue.relevance) / _LOGIT_SCALE


def _dot(weights: Sequence[float], measured: Sequence[float]) -> float:
    return float(sum(map(mul, weights, measured)))
