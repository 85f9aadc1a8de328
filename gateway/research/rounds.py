"""A run's rounds. Its topics go at their own pace; round n is the n-th of each, once all have passed it or ended."""

import asyncio
from collections.abc import Iterable, Sequence
from copy import deepcopy

from citewell import v1 as pb

from ..runtime.context import RunContext
from ..runtime.store.entries import Entry
from . import events
from .evidence import fuse, kept, without_fingerprints


def record_round(context: RunContext, record: pb.Round) -> None:
    """Stores a round for GetRound, and tells the watchers."""
    stored = deepcopy(record)
    del stored.sources[:]
    stored.sources.extend(without_fingerprints(record.sources))
    context.emit(Entry([events.round_ended(stored)], rounds=[stored]))


class RunRounds:
    """Nothing goes by these records, so they are made outside the steps, and a replay makes the same again."""

    def __init__(self) -> None:
        self.count = 0
        self._request, self._plan = pb.RunRequest(), pb.Plan()
        # For each node, the number of the run's rounds before its first.
        self._offsets: dict[str, int] = {}
        self._records: dict[str, Sequence[pb.Round]] = {}
        self._ended: set[str] = set()
        self._lock = asyncio.Lock()

    def expect(self, request: pb.RunRequest, plan: pb.Plan, node_ids: Iterable[str]) -> None:
        self._request, self._plan = request, plan
        self._offsets |= dict.fromkeys(node_ids, self.count)

    async def add(self, context: RunContext, node_id: str, records: Sequence[pb.Round], *, ended: bool = False) -> None:
        if node_id not in self._ended:
            self._records[node_id] = records
        self._ended.update([node_id] * ended)
        async with self._lock:
            while (so_far := self._through(self.count + 1)) is not None:
                record_round(context, await self._merged(context, so_far))
                self.count += 1

    def _through(self, number: int) -> list[tuple[Sequence[pb.Round], bool]] | None:
        """Each node's records up to that round, and whether the last is of it. None if it is not complete."""
        so_far = []
        for id_, offset in self._offsets.items():
            records = self._records.get(id_, ())[: number - offset]
            if len(records) < number - offset and id_ not in self._ended:
                return None
            so_far += [(records, len(records) == number - offset)] if records else []
        return so_far if any(is_new for _, is_new in so_far) else None

    async def _merged(self, context: RunContext, so_far: Sequence[tuple[Sequence[pb.Round], bool]]) -> pb.Round:
        latest, new = [records[-1] for records, _ in so_far], [records[-1] for records, is_new in so_far if is_new]
        if len(latest) == 1:
            return latest[0]
        findings = [finding for records, _ in so_far for record in records for finding in record.findings]
        coverage = best_coverage(each for record in latest for each in record.coverage)
        grades = await grade_together(context, self._request, self._plan, [each.sources for each in latest], findings)
        request = pb.AssessRequest(
            options=context.options,
            plan=self._plan,
            findings=findings,
            sources=grades.admitted,
            coverage=coverage,
            gate=grades.gate,
            round=self.count + 1,
            depth=self._request.depth,
            limits=self._request.limits,
        )
        assessed = await context.call(pb.STAGE_CONFIDENCE, context.services.confidence.Assess, request)
        decisions = [record.decision for record in new]
        return pb.Round(
            number=self.count + 1,
            results={(each.query.query, each.query.sub_question_id): each for r in new for each in r.results}.values(),
            passages={each.id: each for record in new for each in record.passages}.values(),
            sources=grades.admitted,
            rejected_sources={each.id: each for record in latest for each in record.rejected_sources}.values(),
            gate=grades.gate,
            findings=[finding for record in new for finding in record.findings],
            coverage=coverage,
            confidence=assessed.confidence,
            decision=_decision(decisions, len(latest)),
        )


async def grade_together(
    context: RunContext,
    request: pb.RunRequest,
    plan: pb.Plan,
    rankings: Sequence[Sequence[pb.Source]],
    findings: Sequence[pb.Finding],
) -> pb.GradeSourcesResponse:
    """The sources that the run keeps of those of several nodes. Only together are copies seen, and the gate known."""
    sources = {source.id: source for ranking in rankings for source in ranking}
    ranked = [sources[id_] for id_ in fuse([source.id for source in ranking] for ranking in rankings)]
    grading = pb.GradeSourcesRequest(
        options=context.options,
        sources=kept(ranked, findings, request.limits.max_sources),
        plan=plan,
        minimum_tier=request.limits.minimum_tier,
        own_sources_only=not request.scope.web,
    )
    return await context.call(pb.STAGE_VALIDATION, context.services.validation.GradeSources, grading)


def best_coverage(coverage: Iterable[pb.Coverage]) -> list[pb.Coverage]:
    """For each sub-question, that of the node which answers it best."""
    best: dict[str, pb.Coverage] = {}
    for each in coverage:
        if each.sub_question_id not in best or each.score > best[each.sub_question_id].score:
            best[each.sub_question_id] = each
    return list(best.values())


def _decision(decisions: Sequence[pb.Decision], parts: int) -> pb.Decision:
    going = [each for each in decisions if each.action == pb.ACTION_CONTINUE]
    if going:
        explanation = f"Research goes on for {len(going)} of {parts} parts."
        return pb.Decision(action=pb.ACTION_CONTINUE, reason=going[0].reason, explanation=explanation)
    # A budget or a limit that ended one part says more than a target that another reached.
    telling = (pb.DECISION_REASON_BUDGET_REACHED, pb.DECISION_REASON_ROUND_LIMIT, pb.DECISION_REASON_NOTHING_NEW)
    last = next((each for reason in telling for each in decisions if each.reason == reason), decisions[0])
    explanation = f"Every part has ended. Of the last: {last.explanation}"
    return pb.Decision(action=pb.ACTION_FINISH, reason=last.reason, explanation=explanation)
