"""What the hunt for one answer knows, and what it would ask next. Pure: the same replies give the same requests."""

from collections.abc import Iterable

from citewell import v1 as pb
from citewell._server.limits import MOST_PASSAGES

from ..researching.found import Found, for_readers
from .pool import Pool

_PART_ID = "q1"
_PASSAGES_FOR_THE_QUESTION, _PASSAGES_FOR_A_LEAD = 30, 10
_PASSAGES_FOR_A_TABLE = 200
_PAGES_FOR_THE_QUESTION, _PAGES_FOR_A_LEAD = 5, 2


class Hunt:
    def __init__(self, options: pb.CallOptions, request: pb.RunRequest, question: str) -> None:
        """The request gives the scope, the language and the limits, with every default filled in."""
        self.options, self.request, self.question = options, request, question
        self.plan = pb.Plan()
        self.found = Found()
        self.hops = 0
        self.wanted = pb.WantedValue()
        # The best guess so far, whether or not it is good enough to give.
        self.answer = pb.ShortAnswer()
        self._pool = Pool()
        self._grades = pb.GradeSourcesResponse()
        self._order: list[str] = []

    def plan_request(self) -> pb.PlanResearchRequest:
        """Only the question's language and field are needed, and those take no model."""
        return pb.PlanResearchRequest(
            options=without_model(self.options), question=self.question, language=self.request.language
        )

    def set_plan(self, plan: pb.Plan) -> None:
        self.plan = lookup_plan(plan, self.question, [self.question])

    def question_search(self) -> pb.SearchRequest:
        request = self._search(_PASSAGES_FOR_THE_QUESTION, _PAGES_FOR_THE_QUESTION)
        request.queries.add(query=self.question, purpose="The question as it was asked", priority=1)
        return request

    def next_searches(self) -> list[pb.SearchRequest]:
        """The best leads, as requests that may run side by side. None if the chain is complete or the budget spent."""
        if self.hops >= self.request.limits.max_rounds:
            return []
        leads = self._pool.take(self.request.limits.queries_per_round)
        # One request for all the queries, so that a page which several of them find is read once.
        searches = [lead for lead in leads if lead.kind not in (pb.LEAD_KIND_READ_PAGE, pb.LEAD_KIND_READ_TABLE)]
        pages = [lead for lead in leads if self.is_page_to_read(lead)]
        tables = [self._table_search(lead) for lead in leads if lead.kind == pb.LEAD_KIND_READ_TABLE]
        return [*([self._search_for(searches)] if searches else []), *map(self._page_search, pages), *tables]

    def is_page_to_read(self, lead: pb.Lead) -> bool:
        is_on_the_web = any(source.uri == lead.uri and not source.knowledge_base for source in self._grades.admitted)
        return lead.kind == pb.LEAD_KIND_READ_PAGE and is_on_the_web

    def grade_request(self) -> pb.GradeSourcesRequest:
        return pb.GradeSourcesRequest(
            options=self.options,
            sources=[self.found.sources[id_] for id_ in self.found.source_order()],
            plan=self.plan,
            minimum_tier=self.request.limits.minimum_tier,
            own_sources_only=not self.request.scope.web,
        )

    def add_grades(self, grades: pb.GradeSourcesResponse) -> None:
        self._grades = grades

    def judge_request(self) -> pb.FindAnswerRequest:
        admitted = {source.id for source in self._grades.admitted}
        passages = [passage for passage in self.found.passages.values() if passage.source_id in admitted]
        if len(passages) > MOST_PASSAGES:
            passages = passages[: MOST_PASSAGES // 2] + passages[-MOST_PASSAGES // 2 :]
        return pb.FindAnswerRequest(
            options=self.options,
            question=self.question,
            language=self.plan.language,
            passages=passages,
            sources=map(for_readers, self._grades.admitted),
            results=self.found.results,
            statistics=self.found.statistics(),
            known_chain=self.answer.chain,
            wanted=self.wanted,
        )

    def add_judgement(self, judgement: pb.FindAnswerResponse) -> None:
        self.hops += 1
        self.answer.CopyFrom(judgement.answer)
        for finding in self.answer.chain:
            finding.sub_question_id = _PART_ID
        self._order = list(judgement.source_ids)
        if judgement.leads:
            self._pool.offer(judgement.leads)
        else:
            self._pool.clear()

    def sources(self) -> list[pb.Source]:
        """The sources kept, graded, the most relevant first. Those of the chain are kept whatever the limit."""
        admitted = {source.id: source for source in self._grades.admitted}
        quoted = {
            q.source_id for link in self.answer.chain for q in (*link.quotes, *link.agreeing, *link.contradicting)
        }
        places = self.request.limits.max_sources
        kept = set(sorted(self._order, key=lambda id_: id_ not in quoted)[: max(places, len(quoted))])
        return [for_readers(admitted[id_]) for id_ in self._order if id_ in kept]

    def assess_request(self) -> pb.AssessRequest:
        return pb.AssessRequest(
            options=self.options,
            plan=self.plan,
            findings=self.answer.chain,
            sources=self.sources(),
            coverage=[self._coverage()],
            gate=self._gate(),
            round=self.hops,
            new_findings=len(self.answer.chain),
            depth=self.request.depth,
            limits=self.request.limits,
            answer=self.answer,
        )

    def record(self, assessment: pb.AssessResponse) -> pb.Round:
        """All the hops together are the run's one round."""
        return pb.Round(
            number=1,
            results=self.found.results,
            passages=self.found.places(self.found.results),
            sources=self.sources(),
            rejected_sources=map(for_readers, self._grades.rejected),
            findings=self.answer.chain,
            coverage=[self._coverage()],
            confidence=assessment.confidence,
            decision=assessment.decision,
            answer=self.answer,
        )

    def arrange_request(self, assessment: pb.AssessResponse, warnings: Iterable[pb.Warning]) -> pb.ArrangeReportRequest:
        return pb.ArrangeReportRequest(
            options=self.options,
            plan=self.plan,
            findings=self.answer.chain,
            sources=self.sources(),
            coverage=[self._coverage()],
            assessment=assessment,
            gate=self._gate(),
            queries=[result.query for result in self.found.results],
            run_warnings=warnings,
            rounds=self.hops,
            answer=self.answer,
        )

    def _gate(self) -> pb.QualityGate:
        """One good source settles a fact, so the gate only tells whether the web was searched."""
        return pb.QualityGate(applies=self._grades.gate.applies, passed=True)

    def _coverage(self) -> pb.Coverage:
        score = self.answer.signals.coverage if self.answer.text else 0
        return pb.Coverage(sub_question_id=_PART_ID, score=score, gaps=self.answer.gaps)

    def _search(self, passages: int, pages: int) -> pb.SearchRequest:
        return pb.SearchRequest(
            options=self.options,
            scope=self.request.scope,
            question=self.question,
            domain=self.plan.domain,
            max_passages=passages,
            max_pages=pages,
            # The analysis service reranks, and only what can be a link of the chain.
            skip_reranking=True,
        )

    def _search_for(self, leads: list[pb.Lead]) -> pb.SearchRequest:
        request = self._search(_PASSAGES_FOR_A_LEAD, _PAGES_FOR_A_LEAD * len(leads))
        for lead in leads:
            # With the web off no query leaves, and the pages that the caller named are searched too.
            (request.private_queries if lead.private and request.scope.web else request.queries).append(lead.query)
        return request

    def _table_search(self, lead: pb.Lead) -> pb.SearchRequest:
        request = self._search(_PASSAGES_FOR_A_TABLE, 0)
        request.scope.web = False
        del request.scope.urls[:]
        request.queries.append(lead.query)
        return request

    def _page_search(self, lead: pb.Lead) -> pb.SearchRequest:
        request = self._search(_PASSAGES_FOR_A_LEAD, 1)
        request.scope.web, request.scope.urls[:] = False, [lead.uri]
        del request.scope.knowledge_bases[:]
        # With the web off, the query goes to no provider.
        request.queries.append(lead.query)
        return request


def lookup_plan(plan: pb.Plan, question: str, parts: Iterable[str]) -> pb.Plan:
    """A plan to look up facts, with the language, field and subject of the one given."""
    return pb.Plan(
        question=question,
        language=plan.language,
        domain=plan.domain,
        kind=pb.QUESTION_KIND_FACT,
        strategy=pb.STRATEGY_LOOKUP,
        subject=plan.subject,
        sub_questions=[
            pb.SubQuestion(id=f"q{number}", question=part, angle=pb.ANGLE_DIRECT)
            for number, part in enumerate(parts, 1)
        ],
        historical=plan.historical,
    )


def without_model(options: pb.CallOptions) -> pb.CallOptions:
    return pb.CallOptions(run_id=options.run_id, model_profile="local")
