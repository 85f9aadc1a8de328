"""openJiuwen DeepSearch's conversion of a report. It is an export of the stored report that has the same text."""

import asyncio
import base64
import io
import zipfile
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import JSONResponse, Response

from citewell import v1 as pb
from citewell.errors import InvalidArgument

from ...caller import Caller
from ..endpoint import list_runs
from .templates import Done

_FORMATS = {"html": pb.EXPORT_FORMAT_HTML, "docx": pb.EXPORT_FORMAT_DOCX}


class FinalResult(BaseModel):
    """As the stream gave it."""

    response_content: str = Field(min_length=1)
    run_id: str = Field(default="", description="Without it, the report is looked for among the latest runs.")
    report_version: int = Field(default=0, ge=0, lt=2**31)


class Conversion(BaseModel):
    final_result: FinalResult
    convert_type: Literal["html", "docx"]
    enable_html_styling: bool = Field(default=False, description="No model styles a page; it has the usual style.")


class ConvertedReport(Done):
    convert_content: str = Field(description="A ZIP in base64: report_bundle/report.md, and report.html or .docx.")
    style_applied: bool = False
    style_status: Literal["not_requested", "not_supported", "fallback"] = "not_requested"


async def convert_report(caller: Caller, sent: Conversion) -> Response:
    """Gives a report as a page or a Word file."""
    run_id, version = await _find(caller, sent.final_result)
    files = {}
    for suffix, format_ in (("md", pb.EXPORT_FORMAT_MARKDOWN), (sent.convert_type, _FORMATS[sent.convert_type])):
        parts = caller.stream("ExportReport", pb.ExportReportRequest(run_id=run_id, version=version, format=format_))
        files[f"report_bundle/report.{suffix}"] = b"".join([part.content async for part in parts])
    reply = ConvertedReport(convert_content=await asyncio.to_thread(_packed, files))
    if sent.enable_html_styling:
        reply.style_status = "fallback" if sent.convert_type == "html" else "not_supported"
    return JSONResponse(reply.model_dump())


async def _find(caller: Caller, result: FinalResult) -> tuple[str, int]:
    """Other text is refused, because a file would present its sentences as checked."""
    if result.run_id:
        places = [(result.run_id, result.report_version)]
    else:
        runs = await list_runs(caller, "", state="succeeded", refinements=True)
        places = [(run.id, 0 if run.HasField("refinement") else 1) for run in runs]
    for run_id, version in places:
        report: pb.Report = (await caller.call("GetReport", pb.GetReportRequest(run_id=run_id, version=version))).report
        if report.markdown.split() == result.response_content.split():
            return run_id, report.version
    raise InvalidArgument(
        "response_content is not the text of a stored report. Send final_result as the stream gave it, "
        "and any changes first as a `sync` edit.",
        field="final_result.response_content",
    )


def _packed(files: dict[str, bytes]) -> str:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return base64.b64encode(packed.getvalue()).decode()
