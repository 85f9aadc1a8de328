"""Scores excerpts against a sub-question."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from citewell import v1 as pb
from citewell._text.markup import CODE_SPAN
from citewell._text.prose import is_question
from citewell._text.terms import count_words, terms

from ..brief import Brief
from ..keywords import Keywords
from ..units import WORTH_OF_HISTORY, Reading
from .excerpts import Excerpt, excerpts
from .fit import angle_fit
from .place import Place, Wanted

# How much a question's angle counts beside its words. Advice must be advice; a fact only has to match.
_ANGLE_WEIGHT = {
    pb.ANGLE_BEST_PRACTICE: 0.75,
    pb.ANGLE_TROUBLESHOOTING: 0.75,
    pb.ANGLE_LATEST: 0.45,
    pb.ANGLE_COMPARISON: 0.45,
    pb.ANGLE_DEFINITION: 0.3,
    pb.ANGLE_HOW_TO: 0.35,
}
_DIRECT_WEIGHT = 0.3
_PER_HEADING = 0.82
_MOST_OF_IT = 0.6
_OPENING_CHARACTERS = 10_000
_WORDS_FOR_A_POINT, _WORDS_FOR_AN_EXPLANATION = 28, 55
# Text for those who extend a thing, where the question is how to use it.
_FOR_IMPLEMENTERS = re.compile(
    r"\b(?:extending|subclass|internals|to implement|custom|third-part|low-level)", re.IGNORECASE
)
# Advice and warnings stand anywhere on a page; an explanation starts at the top of its section.
FOUND_ANYWHERE = (pb.ANGLE_BEST_PRACTICE, pb.ANGLE_TROUBLESHOOTING)


@dataclass(frozen=True, eq=False)
class Scored:
    excerpt: Excerpt
    # How much of the question's meaning stands in or above it.
    on_topic: float
    # How much of it the headings and the address alone hold.
    under_subject: float
    fit: float
    score: float


def rank_excerpts(brief: Brief) -> list[Scored]:
    """Every excerpt of the passages, the best first. Each is matched in the language that suits it best."""
    readings, part, keywords, one_fact = brief.readings, brief.part, brief.keywords, brief.wants_one_fact
    section = _wanted_section(brief.plan, part)
    in_source: dict[str, set[str]] = {}
    for reading in readings:
        in_source.setdefault(reading.source.id, set()).update(reading.terms)
    newest = max((_version(reading) for reading in readings), default=())
    enough_words = _WORDS_FOR_A_POINT if part.angle in FOUND_ANYWHERE else _WORDS_FOR_AN_EXPLANATION
    scored = []
    for reading in readings:
        places = [Place(reading, wanted, in_source[reading.source.id], section) for wanted in keywords]
        prior = _prior(reading, part, keywords[0], newest)
        for excerpt in excerpts(reading, brief=one_fact, enough_words=enough_words):
            candidates = (_score(excerpt, part, place, prior, one_fact=one_fact) for place in places)
            scored.append(max(candidates, key=lambda candidate: candidate.score))
    if not one_fact and part.angle not in FOUND_ANYWHERE:
        scored = _with_section_support(scored)
    return sorted(scored, key=lambda candidate: -candidate.score)


def _wanted_section(plan: pb.Plan, part: pb.SubQuestion) -> Wanted | None:
    headings = (section.heading for section in plan.outline if part.id in section.sub_question_ids)
    subject = set(terms(plan.subject, parts=False))
    named = set(terms(" ".join(headings), parts=False)) - subject
    return Wanted(named, subject) if plan.fixed_outline and named and subject else None


def _with_section_support(scored: list[Scored]) -> list[Scored]:
    """A section where several paragraphs match explains the matter; one stray match is more often chance."""
    paragraphs: dict[tuple[str, str], dict[tuple[int, int], float]] = {}
    for candidate in scored:
        reading, seed = candidate.excerpt.reading, candidate.excerpt.seed
        best, block = paragraphs.setdefault(reading.section, {}), (reading.rank, seed.block)
        best[block] = max(best.get(block, 0), candidate.score)
    support = {section: sum(sorted(best.values())[-3:]) for section, best in paragraphs.items()}
    most = max(support.values(), default=0) or 1
    return [replace(c, score=c.score * (0.65 + 0.35 * support[c.excerpt.reading.section] / most)) for c in scored]


def _version(reading: Reading) -> tuple[int, ...]:
    """The release that a page of release notes is about."""
    named = re.search(r"\d{1,4}(?:\.\d{1,4})?", reading.title) if reading.is_history else None
    return tuple(map(int, named[0].split("."))) if named else ()


def _prior(reading: Reading, part: pb.SubQuestion, keywords: Keywords, newest: tuple[int, ...]) -> float:
    prior = (0.85 + 0.15 / (1 + reading.rank / 10)) * (1 - 0.04 * max(0, reading.source.tier - 1))
    version = _version(reading)
    if version and ".".join(map(str, version)) in keywords.weights:
        return prior
    if part.angle == pb.ANGLE_LATEST:
        return prior * (1 if version == newest else 0.3)
    return prior * (WORTH_OF_HISTORY if reading.is_history else 1)


def _score(excerpt: Excerpt, part: pb.SubQuestion, place: Place, prior: float, *, one_fact: bool) -> Scored:
    keywords, seed = place.keywords, excerpt.seed
    beside = {term for unit in excerpt.units for term in unit.terms}
    on_topic = keywords.match([(1.0, seed.terms), (0.85, beside), *place.surroundings])
    fit = angle_fit(excerpt, part.angle, part.question)
    weight = _ANGLE_WEIGHT.get(part.angle, _DIRECT_WEIGHT)
    # What the headings already say, the sentence need not; it earns its place by the rest.
    own_words = keywords.share_beyond(seed.terms, place.said_above)
    under_subject = keywords.share_in_context(place.said_above)
    pairs = keywords.pairs
    in_order = len(pairs.intersection(pairwise(terms(seed.text, parts=False)))) / len(pairs) if pairs else 0
    if one_fact:
        focus = 0.6 + 0.15 * own_words + 0.1 * in_order + 0.15 * place.devotion
        # A document gives its own figures first, and those of its parts and appendices later.
        focus *= 0.92 + 0.08 / (1 + seed.quote.start / _OPENING_CHARACTERS)
    else:
        about = max(place.devotion, 0.35 * place.density + 0.15 * own_words + 0.2 * in_order)
        if part.angle in FOUND_ANYWHERE:
            about = max(0.9 * about, 0.85 * under_subject)
        if part.angle == pb.ANGLE_COMPARISON:
            about = 0.4 * about + 0.6 * keywords.share(beside) ** 2
        focus = (0.2 + 0.65 * about + 0.1 * own_words + 0.05 * in_order) * _generality(excerpt, part, place)
        if _takes_up_the_question(excerpt, part, keywords):
            focus, fit = max(focus, 0.9), max(fit, 0.9)
    score = on_topic**2 * (1 - weight + weight * fit) * focus * excerpt.form * prior
    return Scored(excerpt, on_topic, under_subject, fit, score)


def _takes_up_the_question(excerpt: Excerpt, part: pb.SubQuestion, keywords: Keywords) -> bool:
    """It is the same question, in an FAQ; or, for "How do I cancel…", it starts "To cancel…"."""
    said = excerpt.seed.text
    if part.background or keywords.share_in_context(excerpt.seed.terms) < _MOST_OF_IT:
        return False
    same_verb = said.startswith("To ") and terms(said, parts=False)[:1] == list(keywords.weights)[:1]
    return is_question(said) or (same_verb and part.angle == pb.ANGLE_HOW_TO)


def _generality(excerpt: Excerpt, part: pb.SubQuestion, place: Place) -> float:
    """1 for what explains the subject; less for the details of one of its parts."""
    anywhere = part.angle in FOUND_ANYWHERE
    depth = excerpt.units[0].block + 3 * excerpt.reading.passage.position
    generality = 1 - (0.08 if anywhere else 0.35) * depth / (depth + 4)
    if excerpt.reading.term and not place.names_the_term:
        generality *= 0.85 if anywhere and not part.background else 0.7
    if anywhere and excerpt.reading.term and not place.keywords.share(terms(excerpt.reading.topic)):
        generality *= 0.85
    if part.angle == pb.ANGLE_DEFINITION and not place.names_the_term:
        generality *= (_PER_HEADING**0.5) ** len(excerpt.reading.subheadings)
    if part.angle == pb.ANGLE_COMPARISON:
        generality *= _PER_HEADING ** len(excerpt.reading.subheadings)
    if anywhere and excerpt.seed is not excerpt.units[0]:
        generality *= 0.88
    if excerpt.starts_mid_block:
        generality *= 0.95 if anywhere else 0.85
    if part.angle == pb.ANGLE_LATEST:
        # Release notes open with what matters most.
        generality *= 0.6 + 0.4 / (1 + excerpt.reading.passage.start / _OPENING_CHARACTERS)
    about = f"{excerpt.reading.title} {excerpt.reading.topic} {excerpt.units[0].text} {excerpt.seed.text}"
    if _FOR_IMPLEMENTERS.search(about) and not _FOR_IMPLEMENTERS.search(part.question):
        generality *= 0.7
    identifiers = [span for span in CODE_SPAN.finditer(excerpt.seed.text) if not place.keywords.share(terms(span[2]))]
    return generality * max(0.7, 1 - 1.5 * len(identifiers) / max(12, count_words(excerpt.seed.text)))
