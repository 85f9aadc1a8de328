"""A run's events as the chunks that openJiuwen DeepSearch streams."""

import json
import time
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Literal

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell.errors import one_line

from ...caller import Caller
from ...streaming import frame

_EDITOR = "user_feedback_processor"
_AGENTS = {
    pb.EVENT_KIND_STARTED: "start",
    pb.EVENT_KIND_PLAN: "outline",
    pb.EVENT_KIND_SEARCH: "info_collector",
    pb.EVENT_KIND_THINK: "info_collector",
    pb.EVENT_KIND_ROUND: "evaluator",
}


class Chunk(BaseModel):
    conversation_id: str = ""
    run_id: str = Field(default="", description="The run, for the routes under /v1.")
    message_id: str = Field(default="", description="Chunks with the same id are parts of one text.")
    section_idx: str = Field(default="0", description="The top-level section that a step serves, from 1. 0 for none.")
    plan_idx: str = Field(default="0", description="With a section: the round, from 1.")
    step_idx: str = Field(default="0", description="With a section: which of its sub-questions, from 1.")
    agent: str
    role: str = "assistant"
    content: str
    message_type: Literal["message_chunk", "interrupt", "system"] = "message_chunk"
    event: Literal["message", "summary_response", "waiting_user_input", "error", "cancel"] = "summary_response"
    created_time: int = Field(default=0, description="Milliseconds since 1970.")


async def frames(
    caller: Caller, run: pb.ResearchRun, after: int, *, editable: bool, unused: Sequence[str]
) -> AsyncGenerator[bytes, None]:
    """Ends when the run ends or waits."""

    def framed(chunk: Chunk, part: str, time_ms: int, event_id: int | None = None) -> bytes:
        chunk.conversation_id, chunk.run_id, chunk.created_time = run.request.conversation_id, run.id, time_ms
        chunk.message_id = f"{run.id}/{part}"
        return frame(chunk.model_dump(), event_id=event_id)

    steps = _steps(run.plan)
    if unused:
        note = one_line(f"These settings have no effect here: {', '.join(unused)}.", 2000)
        yield framed(Chunk(agent="framework", content=note), "settings", time.time_ns() // 10**6)
    async with aclosing(caller.events(run.id, after)) as events:
        async for event in events:
            if event.kind == pb.EVENT_KIND_PLAN:
                steps = _steps(event.plan)
            past = event.sequence <= run.last_sequence
            if event.kind == pb.EVENT_KIND_WAITING and past and event.pause.number != run.pause.number:
                continue  # The run no longer waits there.
            ended = event.kind == pb.EVENT_KIND_FINISHED
            chunks = await _ending(caller, event, editable) if ended else list(_told(event, steps))
            for number, chunk in enumerate(chunks, 1):
                part = "report" if event.kind == pb.EVENT_KIND_ANSWER else f"{event.sequence}.{number}"
                # Only an event's last chunk has its id, so that a reader who reconnects misses none of them.
                yield framed(chunk, part, event.time.ToMilliseconds(), event.sequence if chunk is chunks[-1] else None)
            if event.kind == pb.EVENT_KIND_WAITING:
                return


def _steps(plan: pb.Plan) -> dict[str, tuple[int, int]]:
    """For each sub-question, the top-level section that first presents it, and its place among that one's."""
    steps: dict[str, tuple[int, int]] = {}
    number = step = 0
    for section in plan.outline:
        if not section.parent_id:
            number, step = number + 1, 0
        for id_ in section.sub_question_ids:
            if id_ not in steps:
                steps[id_] = number, (step := step + 1)
    return steps


def _told(event: pb.Event, steps: Mapping[str, tuple[int, int]]) -> Iterator[Chunk]:
    if event.kind == pb.EVENT_KIND_ANSWER:
        yield Chunk(agent="reporter", content=event.text, event="message")
    elif event.pause.HasField("clarification"):
        questions = "\n".join(f"{n}. {text}" for n, text in enumerate(event.pause.clarification.questions, 1))
        yield Chunk(agent="generate_questions", content=questions)
        yield _waiting("feedback_handler", questions)
    elif event.pause.HasField("review"):
        yield _waiting("outline_interaction", event.pause.review.outline)
    else:
        chunk = Chunk(agent=_AGENTS.get(event.kind, "framework"), content=event.text)
        if step := steps.get(event.search.query.sub_question_id or event.thought.coverage.sub_question_id):
            chunk.section_idx, chunk.step_idx = map(str, step)
            chunk.plan_idx = str(event.search.round or event.thought.round)
        yield chunk


async def _ending(caller: Caller, event: pb.Event, editable: bool) -> list[Chunk]:
    if event.finished.state == pb.RUN_STATE_CANCELLED:
        return [Chunk(agent="system", content="CANCELLED", message_type="system", event="cancel")]
    run, report = await caller.run(event.run_id), pb.Report()
    if succeeded := run.state == pb.RUN_STATE_SUCCEEDED:
        wanted = pb.GetReportRequest(run_id=run.refinement.run_id or run.id, version=event.finished.report_version)
        report = (await caller.call("GetReport", wanted)).report
    result = _final_result(run, report)
    invitation = _waiting(_EDITOR, "Send an edit, or finish.")
    if run.HasField("refinement") and not succeeded:
        return [Chunk(agent=_EDITOR, content=_text({"error": run.error.message}), event="error"), invitation]
    if run.HasField("refinement") and run.refinement.action != pb.REFINE_ACTION_FINISH:
        return [Chunk(agent=_EDITOR, content=_text({"display_text": event.text, "final_result": result})), invitation]
    if editable and succeeded and not run.HasField("refinement") and run.request.mode != pb.MODE_ANSWER:
        return [Chunk(agent=_EDITOR, content=_text(result)), invitation]
    outcome = Chunk(agent="end", content=_text(result), event="summary_response" if succeeded else "error")
    return [outcome, Chunk(agent="end", content="ALL END")]


def _final_result(run: pb.ResearchRun, report: pb.Report) -> dict[str, Any]:
    sources = {source.id: source for source in report.sources}
    cited = [(citation, sources[citation.source_id]) for citation in report.citations]
    quotes = [{"id": c.id, "url": source.uri, "title": source.title, "content": c.quote} for c, source in cited]
    return {
        "response_content": report.markdown,
        "answer": report.answer,
        "citation_messages": {"data": quotes},
        "infer_messages": [],
        "chart_messages": [],
        "warning_info": "\n".join(warning.message for warning in run.warnings),
        "exception_info": run.error.message,
        "run_id": run.refinement.run_id or run.id,
        "report_version": report.version,
    }


def _waiting(agent: str, content: str) -> Chunk:
    return Chunk(agent=agent, content=content, message_type="interrupt", event="waiting_user_input")


def _text(value: dict[str, Any]) -> str:
    return json.dumps(value, ensure_ascii=False)
