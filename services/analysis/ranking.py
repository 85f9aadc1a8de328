"""Scores excerpts against a sub-question."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell import v1 as pb
from citewell.text.common_words import COMMON_TERMS
from citewell.text.terms import terms

from .excerpts import Excerpt, excerpts
from .fit import angle_fit, is_history
from .keywords import Keywords
from .units import Reading

# How much a question's angle counts beside its words. Advice must be advice; a fact only has to match.
_ANGLE_WEIGHT = {
    pb.ANGLE_BEST_PRACTICE: 0.65,
    pb.ANGLE_TROUBLESHOOTING: 0.65,
    pb.ANGLE_LATEST: 0.5,
    pb.ANGLE_COMPARISON: 0.45,
    pb.ANGLE_DEFINITION: 0.4,
    pb.ANGLE_HOW_TO: 0.35,
}
_DIRECT_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Scored:
    excerpt: Excerpt
    # How much of the question's meaning stands in or above it.
    on_topic: float
    fit: float
    score: float


class _Place:
    """What a passage's surroundings say about some keywords; the same for each of its excerpts."""

    def __init__(self, reading: Reading, keywords: Keywords, in_source: set[str]) -> None:
        own_heading = set(terms(reading.topic.partition("(")[0] if reading.term else reading.topic))
        title = set(terms(reading.title, characters=True))
        self.surroundings = [
            (0.95, own_heading),
            (0.9, {*terms(" ".join(reading.headings), characters=True), *title}),
            (0.85, reading.address_terms),
            (0.6, {term for unit in reading.units for term in unit.terms}),
            (0.25, in_source),
        ]
        # A section or page whose name is the question's subject is about it; others only mention it.
        named = [_named_after(heading, keywords) for heading in (own_heading, *map(_term_set, reading.headings))]
        self.devoted = max(named[0], 0.8 * max(*named, _named_after(_term_set(reading.title), keywords)))


def _term_set(text: str) -> set[str]:
    return set(terms(text))


def _named_after(heading: set[str], keywords: Keywords) -> float:
    telling = heading - COMMON_TERMS
    precision = len(telling.intersection(keywords.weights)) / len(telling) if telling else 0
    return float(keywords.share(heading) * precision**0.5)


def rank_excerpts(
    readings: Sequence[Reading], part: pb.SubQuestion, keywords: Sequence[Keywords], *, brief: bool
) -> list[Scored]:
    """Every excerpt of the passages, the best first. Each is matched in the language that suits it best."""
    in_source: dict[str, set[str]] = {}
    for reading in readings:
        in_source.setdefault(reading.source.id, set()).update(*(unit.terms for unit in reading.units))
    scored = []
    for reading in readings:
        places = [_Place(reading, wanted, in_source[reading.source.id]) for wanted in keywords]
        prior = _prior(reading, part)
        for excerpt in excerpts(reading, brief=brief):
            candidates = (_score(excerpt, part, *pair, prior) for pair in zip(keywords, places, strict=True))
            scored.append(max(candidates, key=lambda candidate: candidate.score))
    return sorted(scored, key=lambda candidate: -candidate.score)


def _prior(reading: Reading, part: pb.SubQuestion) -> float:
    prior = 0.85 + 0.15 / (1 + reading.rank / 10)
    if is_history(reading.title, reading.source.uri) != (part.angle == pb.ANGLE_LATEST):
        prior *= 0.6
    return prior * (1 - 0.04 * max(0, reading.source.tier - 1))


def _score(excerpt: Excerpt, part: pb.SubQuestion, keywords: Keywords, place: _Place, prior: float) -> Scored:
    seed = excerpt.seed
    beside = {term for unit in excerpt.units for term in unit.terms}
    on_topic = keywords.match([(1.0, set(seed.terms)), (0.85, beside), *place.surroundings])
    fit = angle_fit(excerpt, part.angle, part.question)
    said = terms(seed.text, parts=False)
    in_order = len(keywords.pairs.intersection(pairwise(said))) / len(keywords.pairs) if keywords.pairs else 0
    opens_section = 1 / (1 + excerpt.reading.units.index(excerpt.units[0]))
    focus = 0.6 + 0.1 * keywords.share(seed.terms) + 0.1 * in_order + place.devoted * (0.15 + 0.1 * opens_section)
    weight = _ANGLE_WEIGHT.get(part.angle, _DIRECT_WEIGHT)
    score = on_topic**2 * (1 - weight + weight * fit) * focus * excerpt.form * prior
    return Scored(excerpt, on_topic, fit, score)
