"""AnalysisService."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell._server.llm import Models, ModelUnavailable, Role, open_models, with_fallback
from citewell._server.local_models import LocalModelSettings
from citewell._server.rpc.serving import Binding, Context
from citewell._server.settings import Settings
from citewell._server.usage import Meter
from citewell.errors import FailedPrecondition

from .brief import Brief
from .by_model.picking import analyze_with_model
from .conversion import add_values
from .local import LocalReader

if TYPE_CHECKING:
    from .answering import Case


class AnalysisServicer:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._local_models = LocalModelSettings.load()

    async def Analyze(self, request: pb.AnalyzeRequest, context: Context) -> pb.AnalyzeResponse:
        brief = await asyncio.to_thread(Brief, request)
        if request.goal == pb.GOAL_VALUES:
            reply = await self._values(request, context)
            add_values(request, reply)
            return reply
        model = self._models.session(Role.ANALYSIS, request.options) if brief.readings else None
        local = LocalReader(self._local_models)
        done = await with_fallback(
            "analysis", model, lambda m: partial(analyze_with_model, m), local.findings, lambda read: read(brief)
        )
        reply = done.stamp(done.value)
        reply.leads.extend(pb.Lead(query=query, score=1 / query.priority) for query in reply.follow_up_queries)
        for finding in reply.findings if request.goal == pb.GOAL_ROWS else ():
            finding.subject = finding.topic
        return reply

    async def _values(self, request: pb.AnalyzeRequest, context: Context) -> pb.AnalyzeResponse:
        reply, meter, costs = pb.AnalyzeResponse(method=pb.METHOD_LOCAL), Meter(), []
        for wanted in request.wanted or [pb.WantedValue()]:
            one = pb.FindAnswerRequest(
                options=request.options,
                question=wanted.question or request.sub_question.question,
                language=request.plan.language,
                passages=request.passages,
                sources=request.sources,
                results=request.results,
                statistics=request.statistics,
                known_chain=request.known_findings,
                wanted=wanted,
            )
            found = await self.FindAnswer(one, context)
            for link in found.answer.chain:
                link.sub_question_id = request.sub_question.id
            for lead in found.leads:
                if lead.kind == pb.LEAD_KIND_READ_TABLE:
                    lead.query.source_ids.extend(source.id for source in request.sources if source.uri == lead.uri)
                    lead.query.max_passages, lead.uri = 200, ""
            reply.answers.append(found.answer)
            reply.findings.extend(found.answer.chain)
            reply.leads.extend(found.leads)
            reply.warnings.extend(found.warnings)
            reply.source_ids[:] = dict.fromkeys([*reply.source_ids, *found.source_ids])
            costs.append(found.usage)
            if found.answer.signals.method == pb.ANSWER_METHOD_LANGUAGE_MODEL:
                reply.method = pb.METHOD_LANGUAGE_MODEL
        scores = [answer.signals.coverage if answer.text else 0 for answer in reply.answers]
        gaps = [gap for answer in reply.answers for gap in answer.gaps]
        reply.coverage.CopyFrom(
            pb.Coverage(sub_question_id=request.sub_question.id, score=sum(scores) / len(scores), gaps=gaps)
        )
        reply.usage.CopyFrom(meter.usage(*costs))
        return reply

    async def FindAnswer(self, request: pb.FindAnswerRequest, context: Context) -> pb.FindAnswerResponse:
        from .answering import Case, Namesakes, answer_with_model

        meter = Meter()
        case = await asyncio.to_thread(Case, request)
        namesakes = await asyncio.to_thread(Namesakes, case)
        if namesakes.rivals:
            return await asyncio.to_thread(namesakes.no_answer)
        model = self._models.session(Role.ANALYSIS, request.options)
        namesakes.pass_over_others(even_if_unsure=model is None)
        try:
            reply = await (answer_with_model(model, case) if model else self._answer_locally(case))
        except ModelUnavailable as failure:
            namesakes.pass_over_others(even_if_unsure=True)
            reply = await self._answer_locally(case)
            reply.warnings.append(failure.warning("answering"))
        reply.answer.entity = namesakes.entity_in(reply.answer)
        reply.usage.CopyFrom(meter.usage(model.usage) if model else meter.usage())
        return reply

    async def _answer_locally(self, case: "Case") -> pb.FindAnswerResponse:
        from .answering import SmallModels, answer_locally

        try:
            return await asyncio.to_thread(answer_locally, case, SmallModels(self._local_models))
        except FailedPrecondition as damaged:
            reply = await asyncio.to_thread(answer_locally, case, None)
            reply.warnings.add(reason=damaged.reason, message=damaged.message, subject="answering")
            return reply


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Sequence[Binding]]:
    async with open_models() as models:
        yield [Binding("AnalysisService", AnalysisServicer(models))]
