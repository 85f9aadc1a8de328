"""openJiuwen DeepSearch's calling pattern. What a call means follows from its conversation's stored runs."""

import base64
import hashlib
import re
from typing import Any, Literal

import grpc
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse, Response

from citewell import v1 as pb
from citewell.errors import FailedPrecondition, InvalidArgument, from_rpc_error

from .. import bodies
from ..caller import Caller, has_ended
from ..streaming import event_stream
from . import chunks
from .agent_config import AgentConfig, refuse_keys_and_endpoints
from .edits import edit_in, refine_request
from .endpoint import Endpoint, recent_runs, usual_scope, validated

# A run, and the last of its events that the caller holds.
Place = tuple[pb.ResearchRun, int]


class Turn(BaseModel):
    """The settings of `agent_config` may also stand beside it."""

    model_config = ConfigDict(extra="allow")

    message: str = Field(default="", description="A question, answers, remarks, an outline, or an edit as JSON.")
    conversation_id: str = Field(min_length=1)
    agent_config: dict[str, Any] = Field(default={}, description="See the schema AgentConfig.")
    report_template: str = Field(default="", description="A template, as text or as base64 of text.")
    interrupt_feedback: Literal["", "accepted", "revise_comment", "revise_outline", "cancel"] = ""


class Cancellation(BaseModel):
    status: Literal["cancelling", "no_active_task_or_forward_failed"]
    conversation_id: str


class TemplateFile(BaseModel):
    model_config = ConfigDict(extra="allow")

    file_name: str
    file_stream: str = Field(description="The file in base64.")
    is_template: bool = Field(default=False, description="False for an example report.")


class TemplateOutcome(BaseModel):
    status: Literal["success", "fail"]
    template_content: str = ""
    error_message: str = ""


async def run(caller: Caller, turn: Turn) -> Response:
    """Asks, replies to a pause, or edits the report, and streams what follows. For `cancel`, replies with JSON."""
    runs = await recent_runs(caller, turn.conversation_id, refinements=True)
    if turn.interrupt_feedback == "cancel":
        return await _cancel(caller, turn, [run for run in runs if not has_ended(run)])
    beside = turn.model_extra or {}
    refuse_keys_and_endpoints(beside | {"agent_config": turn.agent_config})
    config = validated(AgentConfig, beside | turn.agent_config)
    latest = next((run for run in runs if not has_ended(run)), runs[0] if runs else None)
    followed, after = await _take(caller, turn, config, latest)
    unused = list(config.model_extra or {})
    frames = chunks.frames(caller, followed, after, editable=config.user_feedback_processor_enable, unused=unused)
    return event_stream(frames, caller.settings.heartbeat_s)


async def _cancel(caller: Caller, turn: Turn, active: list[pb.ResearchRun]) -> Response:
    for run in active:
        await caller.call("Cancel", pb.CancelRequest(run_id=run.id))
    outcome = Cancellation(
        status="cancelling" if active else "no_active_task_or_forward_failed", conversation_id=turn.conversation_id
    )
    return JSONResponse(outcome.model_dump())


async def _take(caller: Caller, turn: Turn, config: AgentConfig, latest: pb.ResearchRun | None) -> Place:
    if latest is not None and _is_reconnection(caller, turn, latest):
        # A pause or an ending is told again, so that the stream always closes with one.
        told_again = has_ended(latest) or latest.HasField("pause")
        return latest, min(caller.last_event_id() or 0, latest.last_sequence - told_again)
    if latest is not None and latest.HasField("pause"):
        reply = pb.RespondRequest(run_id=latest.id, pause_number=latest.pause.number, feedback=_feedback(turn, latest))
        return (await caller.call("Respond", reply)).run, latest.last_sequence
    if turn.interrupt_feedback:
        raise FailedPrecondition("No run of this conversation is waiting for feedback.", reason="RUN_NOT_WAITING")
    if latest is not None and not has_ended(latest):
        message = "The conversation has a run under way. Wait for it, cancel it, or send no message to follow it."
        raise FailedPrecondition(message, reason="CONVERSATION_BUSY")
    return await caller.run(await _start(caller, turn, config, latest)), 0


def _is_reconnection(caller: Caller, turn: Turn, latest: pb.ResearchRun) -> bool:
    if caller.last_event_id() is not None:
        return True
    message = turn.message.strip()
    repeated = message == latest.request.question and not has_ended(latest)
    return not turn.interrupt_feedback and (not message or repeated)


def _feedback(turn: Turn, run: pb.ResearchRun) -> pb.Feedback:
    if turn.interrupt_feedback == "revise_comment":
        return pb.Feedback(revise_comment=turn.message)
    if turn.interrupt_feedback == "revise_outline":
        return pb.Feedback(revise_outline=turn.message)
    if run.pause.HasField("clarification") and turn.message.strip():
        lines = [re.sub(r"^\d[.)、](?!\d)\s*", "", line.strip()) for line in turn.message.splitlines() if line.strip()]
        one_each = len(lines) == len(run.pause.clarification.questions)
        return pb.Feedback(answers=pb.Answers(texts=lines if one_each else [turn.message]))
    if not turn.interrupt_feedback:
        message = "The outline waits: set interrupt_feedback to accepted, revise_comment, revise_outline or cancel."
        raise InvalidArgument(message, field="interrupt_feedback")
    return pb.Feedback(accepted=True)


async def _start(caller: Caller, turn: Turn, config: AgentConfig, latest: pb.ResearchRun | None) -> str:
    # Two calls that race, on any replicas, get the same id, so that a conversation has one active run.
    request_id = hashlib.sha256(f"{turn.conversation_id}\n{latest.id if latest else ''}".encode()).hexdigest()
    if config.user_feedback_processor_enable and (edit := edit_in(turn.message)):
        if latest is None:
            raise FailedPrecondition("The conversation has no report to edit.", reason="NO_REPORT")
        refinement = await refine_request(caller, latest.refinement.run_id or latest.id, edit)
        refinement.request_id = request_id
        return await caller.start("Refine", refinement)
    request = config.run_request(usual_scope(caller))
    request.question, request.conversation_id, request.request_id = turn.message, turn.conversation_id, request_id
    request.report_template = turn.report_template
    return await caller.start("Run", request)


async def generate_template(caller: Caller, sent: TemplateFile) -> Response:
    """Normalises a template, or derives one from an example report. A file that will not do has the status `fail`."""
    refuse_keys_and_endpoints(sent.model_extra or {})
    try:
        content = base64.b64decode(sent.file_stream.encode().translate(None, b" \r\n"), validate=True)
        wanted = pb.GenerateTemplateRequest(file_name=sent.file_name, content=content, is_template=sent.is_template)
        made: pb.GenerateTemplateResponse = await caller.unless_gone(caller.call("GenerateTemplate", wanted))
        outcome = TemplateOutcome(status="success", template_content=made.template_content)
    except ValueError:
        outcome = TemplateOutcome(status="fail", error_message="file_stream is not base64.")
    except grpc.aio.AioRpcError as error:
        if error.code() not in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION):
            raise
        outcome = TemplateOutcome(status="fail", error_message=from_rpc_error(error).message)
    return JSONResponse(outcome.model_dump())


ENDPOINTS = (
    Endpoint("POST", "/api/v1/agent/deepsearch/run/", run, Turn, Cancellation, chunks.Chunk, bodies.LARGEST_JSON_BYTES),
    Endpoint(
        "POST",
        "/api/v1/agent/deepsearch/template",
        generate_template,
        TemplateFile,
        TemplateOutcome,
        largest_body=bodies.LARGEST_JSON_WITH_FILE_BYTES,
    ),
)
