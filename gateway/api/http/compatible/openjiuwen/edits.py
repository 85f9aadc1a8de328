"""openJiuwen DeepSearch's edits to a finished report, which come as JSON inside `message`."""

import json

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell.errors import InvalidArgument

from ...bodies import check_contents
from ...caller import Caller
from ..endpoint import validated

_ACTIONS = {
    "expand": pb.REFINE_ACTION_EXPAND,
    "polish": pb.REFINE_ACTION_POLISH,
    "shorten": pb.REFINE_ACTION_SHORTEN,
    "supplementary_search": pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH,
    "truth_verification": pb.REFINE_ACTION_VERIFY,
    "new_task": pb.REFINE_ACTION_NEW_TASK,
    "sync": pb.REFINE_ACTION_SYNC,
    "finish": pb.REFINE_ACTION_FINISH,
}
_WITHOUT_SELECTION = ("new_task", "sync", "finish")


class Edit(BaseModel):
    action: str
    selected_text: str = ""
    start_offset: int = Field(default=0, ge=0, lt=2**31)
    end_offset: int = Field(default=0, ge=0, lt=2**31)
    user_instruction: str = ""


def edit_in(message: str) -> Edit | None:
    """None if the message is no JSON object, and so a question."""
    try:
        value = json.loads(message)
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, dict):
        return None
    check_contents(value)
    edit = validated(Edit, value)
    if edit.action not in _ACTIONS:
        raise InvalidArgument(f"action must be one of: {', '.join(_ACTIONS)}.", field="action")
    return edit


async def refine_request(caller: Caller, run_id: str, edit: Edit) -> pb.RefineRequest:
    request = pb.RefineRequest(run_id=run_id, action=_ACTIONS[edit.action], instruction=edit.user_instruction)
    if edit.action == "sync":
        request.markdown = edit.selected_text
    if edit.action not in _WITHOUT_SELECTION:
        report: pb.Report = (await caller.call("GetReport", pb.GetReportRequest(run_id=run_id))).report
        if report.markdown[edit.start_offset : edit.end_offset] != edit.selected_text:
            message = "selected_text is not what the latest report has between the offsets, counted in code points."
            raise InvalidArgument(message, field="selected_text")
        request.version = report.version
        request.selection.start, request.selection.end = edit.start_offset, edit.end_offset
    return request
