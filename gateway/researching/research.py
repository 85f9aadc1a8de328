"""What a run knows so far, and what it would ask each service next. Pure: the same replies give the same requests."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._reports.evidence import quotes_in
from citewell._reports.layers import given_findings
from citewell._reports.outline import parse_outline
from citewell._server.limits import ANSWERED_COVERAGE
from citewell._server.outage import outage_in
from citewell._server.privacy import is_private

from ..answering import Hopped, with_chain
from .found import Found, for_readers, normalised
from .layer import Layer
from .ranking import choose, fuse

_WORDS_PER_FINDING = 75
_FEWEST_FINDINGS, _MOST_FINDINGS = 8, 40
_LOWEST_PRIORITY = 5
_FEWEST_WORDS = 50
# Words cannot tell a broad subject's best passages from the many that name it; analysis can.
_PASSAGES_FOR_A_SURVEY = 100


@dataclass(frozen=True)
class _FollowUp:
    query: pb.Query
    private: bool


class Research:
    def __init__(self, run_id: str, request: pb.RunRequest) -> None:
        """The request has every default filled in."""
        self.request = request
        self.options = pb.CallOptions(run_id=run_id, model_profile=request.model_profile)
        self.plan = pb.Plan()
        self.round = 1
        self.assessment = pb.AssessResponse()
        self._found = Found()
        self._hopped = Hopped()
        self._chain_leads = False
        self._kept: dict[str, pb.Source] = {}
        self._grades = pb.GradeSourcesResponse()
        self._read: dict[str, set[str]] = defaultdict(set)
        self._findings: list[pb.Finding] = []
        self._coverage: dict[str, pb.Coverage] = {}
        self._follow_ups: dict[str, _FollowUp] = {}
        self._tried: set[str] = set()
        self._results_before_round = self._findings_before_round = 0
        self._layer = Layer()

    @property
    def most_rounds(self) -> int:
        return self.request.limits.max_rounds * self._layer.count

    def plan_request(self) -> pb.PlanResearchRequest:
        return pb.PlanResearchRequest(
            options=self.options,
            question=self.request.question,
            language=self.request.language,
            max_queries=self.request.limits.queries_per_round,
            target_words=self.request.limits.target_words,
            outline=parse_outline(self.request.report_template) if self.request.report_template else (),
            with_dependencies=self.request.execution_method == pb.EXECUTION_METHOD_DEPENDENCY_DRIVING,
        )

    def begin_layer(self, sections: Sequence[pb.OutlineSection], number: int, count: int) -> None:
        """From now on the rounds research these sections alone, and count towards `max_rounds` afresh."""
        if number > 1:
            self._next_round()
        self._layer = self._layer.next(sections, count, self.round)

    def question_search(self) -> pb.SearchRequest:
        """The search for the question as it was asked, which needs no plan."""
        query = pb.Query(query=self.request.question, purpose="The question as it was asked", priority=1)
        return self._search(self.plan, [_FollowUp(query, private=False)], share_of_pages=0.25)

    def first_search(self, plan: pb.Plan) -> pb.SearchRequest:
        planned = [query for query in plan.queries if self._layer.holds(query.sub_question_id)]
        return self._search(plan, [_FollowUp(query, private=False) for query in planned], 0.75 / self._layer.count)

    def round_search(self) -> pb.SearchRequest:
        if self._is_first_round:
            return self.first_search(self.plan)
        return self._search(self.plan, self._untried()[: self.request.limits.queries_per_round], share_of_pages=0.5)

    def add_search(self, request: pb.SearchRequest, found: pb.SearchResponse) -> None:
        self._tried.update(normalised(query.query) for query in (*request.queries, *request.private_queries))
        self._found.add(found)

    def add_hops(self, found: Found, hopped: Hopped) -> None:
        """`found` holds what this had found before the hops too."""
        self._found, self._hopped = found, hopped
        self._tried.update(normalised(result.query.query) for result in found.results)

    @property
    def has_sources(self) -> bool:
        return bool(self._found.sources)

    def grade_request(self, sources: Iterable[pb.Source] | None = None) -> pb.GradeSourcesRequest:
        """For the sources given, or else for all that were found."""
        return pb.GradeSourcesRequest(
            options=self.options,
            sources=[self._found.sources[id_] for id_ in self._search_order()] if sources is None else sources,
            plan=self.plan,
            minimum_tier=self.request.limits.minimum_tier,
            own_sources_only=not self.request.scope.web,
        )

    def select(self, admitted: Sequence[pb.Source]) -> list[pb.Source]:
        """The admitted sources that get one of the run's places, as search returned them."""
        ids = {source.id for source in admitted}
        order = [id_ for id_ in self._search_order() if id_ in ids]
        newest = map(self._found.sources_of, self._found.results[self._results_before_round :])
        places = math.ceil(self.request.limits.max_sources * self._layer.progress)
        staying = _cited(self._findings) or ids.intersection(self._hopped.best_sources[:places])
        chosen = choose(order, staying, newest, places)
        return [self._found.sources[id_] for id_ in chosen]

    def add_grades(self, grades: pb.GradeSourcesResponse) -> None:
        cited = _cited(self._findings)
        still_needed = {id_: source for id_, source in self._kept.items() if id_ in cited}
        self._kept = still_needed | {source.id: source for source in grades.admitted}
        self._grades = grades

    def analysis_requests(self) -> list[pb.AnalyzeRequest]:
        """One for each sub-question; after the first round, only for those with something left to read."""
        requests = [self._analysis_request(sub_question) for sub_question in self._parts()]
        return [request for request in requests if request.passages or self._is_first_round]

    def add_analysis(self, request: pb.AnalyzeRequest, analysis: pb.AnalyzeResponse) -> None:
        sub_question_id = request.sub_question.id
        self._read[sub_question_id] |= {passage.id for passage in request.passages} - set(analysis.unread_passage_ids)
        known = {finding.id for finding in request.known_findings}
        self._findings += [finding for finding in analysis.findings if finding.id not in known]
        self._coverage[sub_question_id] = analysis.coverage
        if not analysis.usage.model_calls or outage_in(analysis.warnings):
            self._add_chain(request.sub_question)
        private = any(map(is_private, request.sources))
        for suggested in analysis.follow_up_queries:
            query = pb.Query(sub_question_id=sub_question_id, priority=_LOWEST_PRIORITY)
            query.MergeFrom(suggested)
            if key := normalised(query.query):
                self._follow_ups.setdefault(key, _FollowUp(query, private))

    def assess_request(self) -> pb.AssessRequest:
        return pb.AssessRequest(
            options=self.options,
            plan=self._layer.so_far(self.plan),
            findings=self._findings,
            sources=self._kept.values(),
            coverage=self._coverage.values(),
            gate=self._grades.gate,
            round=self._round_of_layer,
            new_findings=len(self._findings) - self._findings_before_round,
            untried_queries=len(self._untried()),
            depth=self.request.depth,
            limits=self.request.limits,
        )

    def end_round(self, assessment: pb.AssessResponse) -> pb.Round:
        """The record of the round."""
        self.assessment = assessment
        results = self._found.results[self._results_before_round :]
        return pb.Round(
            number=self.round,
            results=results,
            passages=self._found.places(results),
            sources=self.sources(),
            rejected_sources=map(for_readers, self._grades.rejected),
            gate=self._grades.gate,
            findings=self._findings[self._findings_before_round :],
            coverage=self._coverage.values(),
            confidence=assessment.confidence,
            decision=assessment.decision,
        )

    def would_go_on(self, assessment: pb.AssessResponse) -> bool:
        may = self._round_of_layer < self.request.limits.max_rounds and bool(self._untried())
        return may and assessment.decision.action == pb.ACTION_CONTINUE

    def begin_next_round(self) -> bool:
        """False if the research is over."""
        if not self.would_go_on(self.assessment):
            return False
        self._next_round()
        return True

    def layer_request(self) -> pb.ArrangeReportRequest:
        """For the layers so far, with their share of the words. Whether the question is answered is not known yet."""
        request = self.arrange_request(())
        request.plan.CopyFrom(self._layer.so_far(self.plan))
        share = len(request.plan.sub_questions) / len(self.plan.sub_questions)
        request.target_words = max(_FEWEST_WORDS, round(request.target_words * share))
        request.assessment.answered = True
        return request

    def arrange_request(self, warnings: Iterable[pb.Warning]) -> pb.ArrangeReportRequest:
        return pb.ArrangeReportRequest(
            options=self.options,
            plan=self.plan,
            findings=self._findings,
            sources=self.sources(),
            coverage=self._coverage.values(),
            assessment=self.assessment,
            gate=self._grades.gate,
            queries=[result.query for result in self._found.results],
            run_warnings=warnings,
            report_format=self.request.report_format,
            target_words=self.request.limits.target_words,
            rounds=self.round,
        )

    def sources(self) -> list[pb.Source]:
        """The sources kept, the most relevant first: by their best finding, then by search rank."""
        relevance: dict[str, float] = defaultdict(float)
        for finding in self._findings:
            for quote in quotes_in(finding):
                relevance[quote.source_id] = max(relevance[quote.source_id], finding.relevance)
        kept = [id_ for id_ in self._search_order() if id_ in self._kept]
        if not self._chain_leads:
            kept.sort(key=lambda id_: -relevance[id_])
        return [for_readers(self._kept[id_]) for id_ in kept]

    @property
    def _round_of_layer(self) -> int:
        return self.round - self._layer.first_round + 1

    @property
    def _is_first_round(self) -> bool:
        return self._round_of_layer == 1

    def _parts(self) -> list[pb.SubQuestion]:
        return [part for part in self.plan.sub_questions if self._layer.holds(part.id)]

    def _next_round(self) -> None:
        self.round += 1
        self._results_before_round, self._findings_before_round = len(self._found.results), len(self._findings)

    def _add_chain(self, part: pb.SubQuestion) -> None:
        """Without a language model, analysis sees one passage at a time and one language; the hops saw further."""
        if not self._hopped.order or part != self.plan.sub_questions[0]:
            return
        self._chain_leads |= self.plan.kind == pb.QUESTION_KIND_FACT or not self._findings
        chain = self._hopped.finding(part.id)
        if self._chain_leads and chain and _cited([chain]) <= self._kept.keys():
            if self._is_first_round:
                settled = self._coverage[part.id].score >= ANSWERED_COVERAGE
                self._findings = with_chain(chain, self._findings, settled=settled)
            if self._coverage[part.id].score < self._hopped.coverage:
                self._coverage[part.id] = pb.Coverage(sub_question_id=part.id, score=self._hopped.coverage)

    def _search(self, plan: pb.Plan, queries: Sequence[_FollowUp], share_of_pages: float) -> pb.SearchRequest:
        return pb.SearchRequest(
            options=self.options,
            queries=[each.query for each in queries if not each.private],
            private_queries=[each.query for each in queries if each.private],
            scope=self.request.scope,
            question=self.request.question,
            domain=plan.domain,
            max_passages=_PASSAGES_FOR_A_SURVEY if plan.strategy == pb.STRATEGY_SURVEY else 0,
            max_pages=math.ceil(self.request.limits.max_sources * share_of_pages),
        )

    def _untried(self) -> list[_FollowUp]:
        """By priority, and then the worst covered sub-question first."""

        def urgency(follow_up: _FollowUp) -> tuple[int, float]:
            return follow_up.query.priority, self._coverage.get(follow_up.query.sub_question_id, pb.Coverage()).score

        untried = (each for key, each in self._follow_ups.items() if key not in self._tried)
        return sorted((each for each in untried if self._layer.holds(each.query.sub_question_id)), key=urgency)

    def _analysis_request(self, sub_question: pb.SubQuestion) -> pb.AnalyzeRequest:
        results = self._found.results[0 if self._is_first_round else self._results_before_round :]
        own = [result for result in results if result.query.sub_question_id == sub_question.id]
        shared = [result for result in results if not result.query.sub_question_id]
        if not own and self._is_first_round:
            # A plan may have more sub-questions than a round has queries.
            own = results
        hit_ids = dict.fromkeys([*self._hopped.passage_ids, *_best_hits(own), *_best_hits(shared)])
        unread = (self._found.passages[id_] for id_ in hit_ids if id_ not in self._read[sub_question.id])
        passages = [passage for passage in unread if passage.source_id in self._kept]
        known = [finding for finding in self._findings if finding.sub_question_id == sub_question.id]
        given = given_findings(self.plan, sub_question.id, self._findings) if self._layer.count > 1 else []
        source_ids = {passage.source_id for passage in passages} | _cited([*known, *given])
        wanted = self.request.limits.target_words // _WORDS_PER_FINDING
        return pb.AnalyzeRequest(
            options=self.options,
            plan=self.plan,
            sub_question=sub_question,
            passages=passages,
            sources=[source for id_, source in self._kept.items() if id_ in source_ids],
            statistics=self._found.statistics(),
            known_findings=known,
            given_findings=given,
            max_findings=min(max(wanted, _FEWEST_FINDINGS), _MOST_FINDINGS),
        )

    def _search_order(self) -> list[str]:
        return list(dict.fromkeys([*self._hopped.order, *self._found.source_order()]))


def _best_hits(results: Iterable[pb.QueryResult]) -> list[str]:
    return fuse([hit.passage_id for hit in result.hits] for result in results)


def _cited(findings: Iterable[pb.Finding]) -> set[str]:
    return {quote.source_id for finding in findings for quote in quotes_in(finding)}
