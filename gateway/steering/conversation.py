"""What a follow-up takes from the earlier runs of its conversation."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell.errors import NotFound
from citewell.limits import MOST_STORED_SOURCES, MOST_TURNS
from citewell.privacy import is_private

from ..storage.store import Store
from .events import restated

if TYPE_CHECKING:
    # It loads DBOS, which a gateway that only accepts or reads runs does without.
    from ..steps.journal import Journal

_LONGEST_ANSWER = 2000
_WITHHELD = pb.Warning(
    reason="TURNS_WITHHELD",
    message="Earlier turns drew on private sources, and this run searches the web, so what was private was not "
    "used to understand the question. Name the subject in it, or set scope.share_private_queries.",
    subject="planning",
)


async def inherited_scope(store: Store, request: pb.RunRequest) -> pb.Scope:
    """A follow-up also searches the pages that earlier turns read; one that names no place looks where the last did."""
    scope = pb.Scope()
    turns = await _earlier_runs(store, request.conversation_id, None) if request.follow_up else []
    asked = request.scope
    if turns and not (asked.knowledge_bases or asked.urls or asked.HasField("web")):
        scope.CopyFrom(turns[-1].request.scope)
        scope.ClearField("source_ids")
        for field, _ in asked.ListFields():
            scope.ClearField(field.name)  # type: ignore[arg-type]
    scope.MergeFrom(asked)
    # A knowledge base is searched as it is now, so that a document taken out of it stays out.
    pages = [source for run in reversed(turns) for source in run.report.sources if not source.knowledge_base]
    pages.sort(key=lambda source: not source.reference_number)
    ids = dict.fromkeys(source.id for source in pages if source.id not in scope.source_ids)
    scope.source_ids.extend(list(ids)[: max(0, MOST_STORED_SOURCES - len(scope.source_ids))])
    return scope


async def restate(run: pb.ResearchRun, store: Store, journal: "Journal") -> str:
    """The question as it is to be researched."""
    if run.exchanges:
        return run.restated_question or run.request.question

    async def work() -> pb.RestateQuestionResponse:
        earlier = await journal.patiently(lambda: _earlier_runs(store, run.request.conversation_id, run))
        turns = [_turn(each) for each in earlier]
        usable = _public(earlier) if run.request.scope.web and not run.request.scope.share_private_queries else turns
        options = pb.CallOptions(run_id=run.id, model_profile=run.request.model_profile)
        request = pb.RestateQuestionRequest(options=options, question=run.request.question, turns=usable)
        reply: pb.RestateQuestionResponse
        reply = await journal.call(pb.STAGE_INTENT, journal.services.intent.RestateQuestion, request)
        reply.warnings.extend([_WITHHELD] if usable != turns else [])
        return reply

    reply = await journal.step(
        "restate",
        pb.STAGE_INTENT,
        work,
        lambda reply: [restated(reply.question)] if reply.question != run.request.question else [],
    )
    return reply.question


async def _earlier_runs(store: Store, conversation_id: str, before: pb.ResearchRun | None) -> list[pb.ResearchRun]:
    """Those that succeeded, with their reports, the oldest first."""
    position = (before.create_time.ToMicroseconds(), before.id) if before else None
    latest = await store.runs(conversation_id, pb.RUN_STATE_SUCCEEDED, position, MOST_TURNS)
    runs = []
    for run in reversed([*latest, *await _namesake(store, conversation_id)][:MOST_TURNS]):
        with suppress(NotFound):  # Deleted meanwhile.
            # A later version may hold what the user typed into it.
            run.report.CopyFrom(await store.report(run.id, 1))
            runs.append(run)
    return runs


async def _namesake(store: Store, conversation_id: str) -> list[pb.ResearchRun]:
    """A run that was given no conversation is the first of the one that has its id."""
    with suppress(NotFound):
        run = await store.run(conversation_id)
        if run.state == pb.RUN_STATE_SUCCEEDED and not run.request.conversation_id and not run.HasField("refinement"):
            return [run]
    return []


def _turn(run: pb.ResearchRun) -> pb.Turn:
    return pb.Turn(question=run.plan.question or run.request.question, answer=run.report.answer[:_LONGEST_ANSWER])


def _public(runs: Sequence[pb.ResearchRun]) -> list[pb.Turn]:
    """What may shape a web query: a question that went to the web itself, and an answer from public sources alone."""
    turns = []
    for run in runs:
        if run.request.scope.web and not run.request.scope.share_private_queries:
            turns.append(_turn(run))
            if any(map(is_private, run.report.sources)):
                turns[-1].answer = ""
    return turns
