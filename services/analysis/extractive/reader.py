"""Picks the points that a report quotes: the most relevant and the most widely stated, each once."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from citewell import v1 as pb
from citewell._reports.evidence import place, quotes_in
from citewell._server.limits import ANSWERED_COVERAGE
from citewell._text.status import NOT_IN_FORCE
from citewell._text.terms import count_words

from ..brief import Brief
from ..findings import make_finding, quotes_of
from ..small_models import SmallModels
from .excerpts import Excerpt
from .groups import Groups
from .headings import headings
from .premise import refutation, status_line
from .ranking import Ranking

_DEFAULT_WORDS = 1200
_POOL = 700
# An excerpt is left out if it scores under this share of the best, by the kind of question.
_FLOOR, _FLOOR_FOR_A_FACT = 0.25, 0.5
_SUPPORT = 0.6
# What an excerpt keeps of its score for each one that was taken from its passage, and from its source.
_SAME_PASSAGE, _SAME_SOURCE = 0.7, 0.85
# A point that about so many other sources make is a main point.
_WIDELY_STATED, _MOST_MAIN_POINTS = 2.5, 16
_MOST_AGREEING = 12
# The share of the question in the closest passage from which it is answered, and from which fully.
_ON_TOPIC, _FULLY = 0.6, 0.95
_MOST_RELATED = 3


def read(brief: Brief, models: SmallModels | None) -> pb.AnalyzeResponse:
    ranking = Ranking(brief, models)
    pool = _pool(ranking)
    groups = Groups(pool)
    coverage = _coverage(brief, ranking)
    # Findings that it made in an earlier round are chosen anew among all the passages. A model's stand.
    own = (
        {_id(one, units) for one in ranking.excerpts for units in (one.units, one.units + one.sequel)}
        if brief.known
        else set()
    )
    revises = all(_places(each.quotes) in own or each.refutes_premise for each in brief.known)
    picker = _Picker(brief, groups, [] if revises else brief.known)
    denial = _denial(brief, ranking) if coverage.score >= ANSWERED_COVERAGE or not pool else None
    if refuting := refutation(brief.part.question, pool):
        denial, pool, coverage = refuting, [], pb.Coverage(sub_question_id=brief.part.id, score=_FULLY)
    findings = picker.findings(pool, denial, ranking)
    if coverage.score < ANSWERED_COVERAGE:
        del findings[_MOST_RELATED if coverage.score else 0 :]
    reply = pb.AnalyzeResponse(coverage=coverage, findings=[each for each in findings if each not in brief.known])
    if revises:
        reply.withdrawn_finding_ids.extend(each.id for each in brief.known if each not in findings)
    has_seen_all = len(brief.readings) >= brief.request.statistics.passage_count > 0
    is_first = len(brief.unread) == len(brief.readings)
    wants_more = is_first and coverage.score >= ANSWERED_COVERAGE and not (has_seen_all or ranking.is_summary)
    if wants_more and (query := ranking.feedback(picker.picked, groups.rarity)):
        reply.leads.add(query=query, score=1)
    return reply


def _pool(ranking: Ranking) -> list[Excerpt]:
    """The best excerpts. Of a summary's, which all score alike, as many from each source, evenly spread over it."""
    if not ranking.is_summary:
        return ranking.excerpts[:_POOL]
    by_source: dict[str, list[Excerpt]] = {}
    for one in ranking.excerpts:
        by_source.setdefault(one.reading.source.id, []).append(one)
    share = max(1, 2 * _POOL // max(1, len(by_source)))
    return [one for own in by_source.values() for one in own[:: math.ceil(len(own) / share)]]


class _Picker:
    def __init__(self, brief: Brief, groups: Groups, standing: Sequence[pb.Finding]) -> None:
        self._brief, self._groups, request = brief, groups, brief.request
        self._taken = {place(quote) for finding in standing for quote in quotes_in(finding)}
        self._sources = {source_id for source_id, _, _ in self._taken}
        self._words = (request.target_words or _DEFAULT_WORDS) - sum(count_words(each.claim) for each in standing)
        self.picked: list[Excerpt] = []
        self._relevance: dict[Excerpt, float] = {}
        self._against: dict[Excerpt, list[Excerpt]] = {}

    def findings(self, pool: Sequence[Excerpt], denial: Excerpt | None, ranking: Ranking) -> list[pb.Finding]:
        brief = self._brief
        if denial and not (self._taken.isdisjoint([place(denial.seed.quote)]) and self._admits(denial)):
            denial = None
        support = {one: 0 if ranking.has_one_voice else self._groups.support(one) for one in pool}
        self._pick(pool, support, ranking.is_summary)
        main = [one for one in self.picked if support[one] >= _WIDELY_STATED][:_MOST_MAIN_POINTS]
        asked = {term for question in ranking.questions for term in question.weights}
        topics = headings([one for one in self.picked if one not in main], asked)
        topics |= dict.fromkeys(main, brief.say("heading.main_points"))
        findings = [self._finding(one, topics.get(one, "")) for one in self.picked]
        if denial:
            picked = [(denial.reading, unit) for unit in denial.units]
            findings.insert(0, make_finding(brief.part, picked, brief.sources, relevance=1))
            findings[0].refutes_premise, findings[0].subject = True, "" if denial.score else denial.reading.title
        return findings

    def _pick(self, pool: Sequence[Excerpt], support: dict[Excerpt, float], is_summary: bool) -> None:
        """The best of what is left, again and again. What repeats a pick, or stands beside one, is worth less."""
        groups, most = self._groups, self._brief.request.max_findings or len(pool)
        floor = _FLOOR_FOR_A_FACT if self._brief.plan.kind == pb.QUESTION_KIND_FACT and not is_summary else _FLOOR
        floor *= fmean([one.score for one in pool[:2]] or [0])
        worth = {one: one.score * (1 + _SUPPORT * math.log1p(support[one])) for one in pool if one.score >= floor}
        if is_summary:
            # A document's key points are those that the rest of it comes back to, and its opening.
            worth = {one: value * _centrality(one, groups) for one, value in worth.items()}
        best = max(worth.values(), default=1.0)
        in_passage: Counter[object] = Counter()
        in_source: Counter[str] = Counter()

        def left(one: Excerpt) -> float:
            return (
                worth[one] * _SAME_PASSAGE ** in_passage[one.reading] * _SAME_SOURCE ** in_source[one.reading.source.id]
            )

        while worth and self._words > 0 and len(self.picked) < most:
            one = max(worth, key=left)
            value = left(one)
            del worth[one]
            if not (
                self._taken.isdisjoint(place(unit.quote) for unit in one.units[-1:] + (one.seed,)) and self._admits(one)
            ):
                continue
            related = groups.related[one]
            agreed = any(groups.agrees(one, other) for other in related if other.reading.source != one.reading.source)
            against = (other for other in related if groups.contradicts(one, other))
            self._against[one] = next(
                ([other] for other in against if _is_rival(one, other) and self._admits(other)), []
            )
            # Other sources are cited for the whole of a finding, so one that has any stays as short as it can.
            is_short = agreed or support[one] >= 1 or self._against[one]
            if not is_short and self._taken.isdisjoint(place(unit.quote) for unit in one.sequel):
                one.units += one.sequel
            self._take(one, value / best)
            in_passage[one.reading] += 1
            in_source[one.reading.source.id] += 1
            for other in related.keys() & worth.keys():
                worth[other] *= 1 - groups.overlap(one, other)
                if not worth[other]:
                    del worth[other]

    def _take(self, one: Excerpt, relevance: float) -> None:
        self.picked.append(one)
        self._relevance[one] = relevance
        self._taken.update(place(unit.quote) for unit in one.units)
        self._words -= sum(count_words(unit.text) for unit in one.units)

    def _admits(self, one: Excerpt) -> bool:
        """Gives its source one of the places, if it has none and any is left."""
        if len(self._sources) < (self._brief.request.max_sources or math.inf):
            self._sources.add(one.reading.source.id)
        return one.reading.source.id in self._sources

    def _finding(self, one: Excerpt, topic: str) -> pb.Finding:
        brief, related, agreeing = self._brief, self._groups.related[one], {}
        for other in sorted(related, key=lambda other: -related[other]):
            source = other.reading.source
            is_new = source.id != one.reading.source.id and source.id not in agreeing and len(agreeing) < _MOST_AGREEING
            is_whole = len(other.units) == 1 and one.text == " ".join(unit.text for unit in one.units)
            if is_new and is_whole and self._groups.agrees(one, other) and self._admits(other):
                agreeing[source.id] = other.seed.quote
        finding = make_finding(
            brief.part,
            [(one.reading, unit) for unit in one.units],
            brief.sources,
            relevance=self._relevance[one],
            agreeing=list(agreeing.values()),
            contradicting=[other.seed.quote for other in self._against[one]],
        )
        finding.topic, finding.subject = topic, self._subject(one)
        return finding

    def _subject(self, one: Excerpt) -> str:
        """Its heading or title, where it would otherwise be taken for another that reads like it."""
        related = self._groups.related[one]
        twins = [other for other in self.picked if related.get(other, 0) and self._groups.are_twins(one, other)]
        if one.reading.term or not (twins or self._groups.leans(one)):
            return ""
        return one.reading.title if any(o.reading.topic == one.reading.topic for o in twins) else one.reading.topic


def _is_rival(one: Excerpt, other: Excerpt) -> bool:
    """What a lapsed document says is no longer a second opinion."""
    return (one.reading.source.status in NOT_IN_FORCE) == (other.reading.source.status in NOT_IN_FORCE)


def _centrality(one: Excerpt, groups: Groups) -> float:
    shared = sum(math.log(groups.holders[term]) * groups.rarity[term] for term in one.terms)
    is_opening = one.reading.passage.position == 0 and one.seed is one.reading.units[0]
    return (1 + shared / math.sqrt(len(one.terms) + 10)) * (1.3 if is_opening else 1)


def _denial(brief: Brief, ranking: Ranking) -> Excerpt | None:
    """If a lapsed document answers best, even though it is marked down, the report must begin by saying so."""
    source = ranking.excerpts[0].reading.source if ranking.excerpts and not ranking.is_summary else None
    is_lapsed = source is not None and source.status in NOT_IN_FORCE - {pb.DOCUMENT_STATUS_DRAFT}
    return status_line(source, brief.readings) if source and is_lapsed else None


def _coverage(brief: Brief, ranking: Ranking) -> pb.Coverage:
    """By how much of the question the closest passages hold. Sources on the subject may still lack the answer."""
    coverage, closest = pb.Coverage(sub_question_id=brief.part.id), ranking.excerpts[:20]
    if not closest:
        return coverage
    best = max(closest, key=lambda one: one.match)
    share, lacking = best.match, []
    if not (ranking.is_summary or ranking.is_foreign):
        around = {one: one.reading.terms | ranking.around(one.reading) for one in closest}
        share = max(
            question.share((1, one.terms), (0.9, held))
            for one, held in around.items()
            for question in ranking.questions
        )
        question = ranking.questions[0]
        lacking = question.lacking(around[best])
    if share >= _ON_TOPIC:
        strength = min(1.0, (share - _ON_TOPIC) / (_FULLY - _ON_TOPIC))
        coverage.score = round(ANSWERED_COVERAGE + (1 - ANSWERED_COVERAGE) * strength * _FULLY, 4)
    else:
        coverage.score = round(share / 2, 4) if share >= _ON_TOPIC / 2 else 0
    if lacking and coverage.score < ANSWERED_COVERAGE:
        words = brief.say.listed([brief.say("mark.quoted", text=word) for word in lacking[:5]])
        coverage.gaps.append(brief.say("gap.words", words=words))
    return coverage


def _id(one: Excerpt, units: Sequence) -> frozenset:
    return _places(quotes_of([(one.reading, unit) for unit in units]))


def _places(quotes: Sequence[pb.Quote]) -> frozenset[tuple[str, int, int]]:
    return frozenset(map(place, quotes))
