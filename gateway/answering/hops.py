"""Runs a hunt as durable steps. Changing their order needs new workflow names in durable.py."""

import asyncio
from collections.abc import Awaitable, Callable

from citewell import v1 as pb

from ..research.search import search_step
from ..runtime import events
from ..runtime.budget import reason_to_stop
from ..runtime.context import R, RunContext, gather
from ..runtime.store.entries import Entry
from .hunt import Hunt


class Hops:
    """A run may hold several hunts, each with a prefix of its own for its steps' names.

    They must run one after another: steps are replayed in the order in which they were made.
    """

    def __init__(self, context: RunContext, hunt: Hunt, prefix: str = "") -> None:
        self._context, self._services, self._hunt, self._prefix = context, context.services, hunt, prefix

    async def answer(self) -> pb.AssessResponse:
        """Does it all. The hunt then holds the best guess; the reply tells whether to give it."""
        await self.begin()
        await self.follow()
        return await self.assess()

    async def begin(self) -> None:
        """Plans, and searches for the question."""
        self._tell(pb.STAGE_SEARCH)
        planning = self._step("plan", pb.STAGE_INTENT, self._services.intent.PlanResearch, self._hunt.plan_request())
        planned, found = await gather(planning, self._search(0, self._hunt.question_search(), may_fail=False))
        self._hunt.set_plan(planned.plan)
        self._hunt.found.add(found)
        if not self._prefix:
            self._context.emit(Entry([events.planned(self._hunt.plan)]))

    async def follow(self) -> None:
        """Judges what was found and follows the best leads, until the chain is complete or the budget is spent."""
        await self._judge()
        while requests := self._hunt.next_searches():
            self._tell(pb.STAGE_SEARCH)
            searches = [self._search(index, request, may_fail=True) for index, request in enumerate(requests)]
            for found in await gather(*searches):
                self._hunt.found.add(found)
            await self._judge()

    async def assess(self) -> pb.AssessResponse:
        request = self._hunt.assess_request()
        return await self._step("assess", pb.STAGE_CONFIDENCE, self._services.confidence.Assess, request)

    async def _judge(self) -> None:
        hunt, number = self._hunt, self._hunt.hops + 1
        self._tell(pb.STAGE_ANALYSIS)
        grade, find = self._services.validation.GradeSources, self._services.analysis.FindAnswer
        hunt.add_grades(await self._step(f"hop-{number}/grade", pb.STAGE_VALIDATION, grade, hunt.grade_request()))
        name = f"hop-{number}/judge"

        def tell(reply: pb.FindAnswerResponse) -> list[events.Keyed]:
            return [events.judged(self._prefix + name, number, reply)]

        async def judge() -> pb.FindAnswerResponse:
            reply: pb.FindAnswerResponse = await self._context.call(pb.STAGE_ANALYSIS, find, hunt.judge_request())
            would_go_on = reply.leads and number < hunt.request.limits.max_rounds
            if would_go_on and (warning := reason_to_stop(needs_pages=any(map(hunt.is_page_to_read, reply.leads)))):
                del reply.leads[:]
                reply.warnings.append(warning)
            return reply

        hunt.add_judgement(await self._context.step(self._prefix + name, pb.STAGE_ANALYSIS, judge, tell))

    def _search(self, index: int, request: pb.SearchRequest, *, may_fail: bool) -> asyncio.Task[pb.SearchResponse]:
        name = f"{self._prefix}hop-{self._hunt.hops + 1}/search-{index + 1}"
        return search_step(self._context, name, 1, request, may_fail=may_fail)

    def _step(
        self, name: str, stage: pb.Stage.ValueType, method: Callable[..., Awaitable[R]], request: object
    ) -> asyncio.Task[R]:
        return self._context.ask(self._prefix + name, stage, method, request)

    def _tell(self, stage: pb.Stage.ValueType) -> None:
        most = self._hunt.request.limits.max_rounds
        self._context.emit(Entry([events.hop_progress(self._prefix, stage, self._hunt.hops + 1, most)]))
