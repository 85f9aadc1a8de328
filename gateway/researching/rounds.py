"""The steps that plan and research a report. Changing their order needs a new workflow name in durable.py."""

import asyncio

from citewell import v1 as pb
from citewell._server.usage import Meter

from ..answering import Hopped, Hops, Hunt, needs_hops, without_model
from ..research.search import search_step
from ..runtime import events
from ..runtime.budget import reason_to_stop
from ..runtime.context import RunContext, gather
from ..runtime.store.entries import Entry
from .head_start import HeadStart
from .research import Research


class Rounds:
    def __init__(self, state: Research, context: RunContext) -> None:
        self._state, self._context, self._services = state, context, context.services
        self._head_start = HeadStart(context, state.first_search)

    async def plan(self) -> None:
        """Plans, and meanwhile searches for the question."""
        self._begin(pb.STAGE_INTENT, 0)
        request, search = self._state.plan_request(), self._state.question_search()
        planning = self._context.step(
            "plan",
            pb.STAGE_INTENT,
            lambda: self._head_start.plan(request),
            lambda reply: [events.planned(reply.plan)],
        )
        planned, found = await gather(planning, self._question_step(search))
        await self._take(planned, search, found)

    async def adopt(self, planned: pb.PlanResearchResponse) -> None:
        """In place of `plan`, for a plan that was made with the caller."""
        self._context.emit(Entry([events.planned(planned.plan)]))
        self._state.request.question = planned.plan.question
        search = self._state.question_search()
        await self._take(planned, search, await self._question_step(search))

    async def research(self) -> None:
        """Goes round until the research, or its present layer, is over."""
        while True:
            await self._search()
            await self._grade()
            await self._analyse()
            await self._assess()
            if not self._state.begin_next_round():
                return

    async def _take(self, planned: pb.PlanResearchResponse, search: pb.SearchRequest, found: pb.SearchResponse) -> None:
        self._state.plan = planned.plan
        self._state.add_search(search, found)
        if needs_hops(planned, found):
            await self._hop(found)

    async def _hop(self, found: pb.SearchResponse) -> None:
        """Follows names as answer mode does, but with no model: one that is set up reads the passages later."""
        state = self._state
        hunt = Hunt(without_model(state.options), state.request, state.request.question)
        hunt.set_plan(state.plan)
        hunt.found.add(found)
        hops = Hops(self._context, hunt, "question/")
        await hops.follow()
        assessment = await hops.assess()
        state.add_hops(hunt.found, Hopped.of(hunt, assessment))

    async def _search(self) -> None:
        self._begin(pb.STAGE_SEARCH, self._state.round)
        request = self._state.round_search()
        if request.queries or request.private_queries:
            name, number, may_fail = self._name("search"), self._state.round, self._state.has_sources
            send = self._head_start.search
            found = await search_step(self._context, name, number, request, may_fail=may_fail, send=send)
            self._state.add_search(request, found)

    def _question_step(self, request: pb.SearchRequest) -> asyncio.Task[pb.SearchResponse]:
        return search_step(self._context, "question/search", self._state.round, request, may_fail=True)

    async def _grade(self) -> None:
        self._begin(pb.STAGE_VALIDATION, self._state.round)
        grades = await self._context.step(
            self._name("grade"),
            pb.STAGE_VALIDATION,
            self._grade_and_select,
            lambda reply: [events.graded(self._state.round, reply)],
        )
        self._state.add_grades(grades)

    async def _grade_and_select(self) -> pb.GradeSourcesResponse:
        """Grades all, so that a rejected source takes no place; then those kept, so that the gate counts only them."""
        meter, grade = Meter(), self._services.validation.GradeSources
        of_all = await self._context.call(pb.STAGE_VALIDATION, grade, self._state.grade_request())
        kept = self._state.select(of_all.admitted)
        if len(kept) == len(of_all.admitted):
            return of_all
        of_kept = await self._context.call(pb.STAGE_VALIDATION, grade, self._state.grade_request(kept))
        of_kept.rejected.extend(of_all.rejected)
        of_kept.warnings.extend(of_all.warnings)
        of_kept.usage.CopyFrom(meter.usage(of_all.usage, of_kept.usage))
        return of_kept

    async def _analyse(self) -> None:
        self._begin(pb.STAGE_ANALYSIS, self._state.round)
        requests = self._state.analysis_requests()
        analyses = await gather(*map(self._analysis_step, requests))
        for request, analysis in zip(requests, analyses, strict=True):
            self._state.add_analysis(request, analysis)

    def _analysis_step(self, request: pb.AnalyzeRequest) -> asyncio.Task[pb.AnalyzeResponse]:
        return self._context.step(
            self._name(f"analyse/{request.sub_question.id}"),
            pb.STAGE_ANALYSIS,
            lambda: self._context.call(pb.STAGE_ANALYSIS, self._services.analysis.Analyze, request),
            lambda reply: [events.analysed(self._state.round, request.sub_question, reply)],
        )

    async def _assess(self) -> None:
        self._begin(pb.STAGE_CONFIDENCE, self._state.round)
        assessment = await self._context.step(self._name("assess"), pb.STAGE_CONFIDENCE, self._assess_within_budget)
        record = self._state.end_round(assessment)
        self._context.emit(Entry([events.round_ended(record)], rounds=[record]))

    async def _assess_within_budget(self) -> pb.AssessResponse:
        request = self._state.assess_request()
        reply: pb.AssessResponse
        reply = await self._context.call(pb.STAGE_CONFIDENCE, self._services.confidence.Assess, request)
        if self._state.would_go_on(reply) and (warning := reason_to_stop()):
            reply.decision.action, reply.decision.reason = pb.ACTION_FINISH, pb.DECISION_REASON_BUDGET_REACHED
            reply.decision.explanation = f"The budget for {warning.subject} was reached."
            reply.warnings.append(warning)
        return reply

    def _begin(self, stage: pb.Stage.ValueType, number: int) -> None:
        self._context.emit(Entry([events.progress(stage, number, self._state.most_rounds)]))

    def _name(self, step: str) -> str:
        return f"round-{self._state.round}/{step}"


async def investigate(state: Research, context: RunContext) -> None:
    """Plans and researches, but writes nothing."""
    rounds = Rounds(state, context)
    await rounds.plan()
    await rounds.research()
