"""GenerateTemplate, and the template that a run is given."""

import base64
import re

from citewell import v1 as pb
from citewell._reports.layers import layers
from citewell._reports.outline import MAX_TEMPLATE_BYTES, parse_outline, render_outline
from citewell._server.file_formats import MAX_FILE_BYTES
from citewell._server.usage import Meter
from citewell.errors import InvalidArgument

from ..runtime.services import Services, ask_now

_LONGEST_FILE_NAME = 1000
_READING_S = 180
_BASE64 = re.compile(r"(?:data:[\w/;=.+-]{0,100};base64,)?([A-Za-z0-9+/_\r\n-]+)={0,2}")
_CONTROL = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")


async def generate_template(services: Services, request: pb.GenerateTemplateRequest) -> pb.GenerateTemplateResponse:
    meter = Meter()
    if not request.file_name.strip() or len(request.file_name) > _LONGEST_FILE_NAME:
        problem = f"file_name must have 1 to {_LONGEST_FILE_NAME:,} characters; its suffix tells the format."
        raise InvalidArgument(problem, field="file_name")
    if (size := len(request.content)) > MAX_FILE_BYTES:
        problem = f"The file has {size:,} bytes; the limit is {MAX_FILE_BYTES // 2**20} MB."
        raise InvalidArgument(problem, reason="FILE_TOO_LARGE", field="content")
    file = pb.ReadStructureRequest(file_name=request.file_name.strip(), content=request.content)
    read: pb.ReadStructureResponse = await ask_now(services.search.ReadStructure, file, "search", _READING_S)
    order = pb.MakeTemplateRequest(
        options=pb.CallOptions(model_profile=request.model_profile),
        structure=read.structure,
        is_template=request.is_template,
    )
    made: pb.MakeTemplateResponse = await ask_now(
        services.reporting.MakeTemplate, order, "reporting", services.settings.step_timeout_s
    )
    return pb.GenerateTemplateResponse(
        template_content=made.template_content, warnings=[*read.warnings, *made.warnings], usage=meter.usage(made.usage)
    )


def checked_template(sent: str) -> str:
    """A run's template as plain text in its normal form, which is short however long the one sent was."""
    if not sent.strip():
        return ""
    # Longer than this, it is past the limit whether it is base64 or not.
    text = sent if len(sent) > 1.5 * MAX_TEMPLATE_BYTES else _decoded(sent.strip()) or sent
    outline = parse_outline(text)
    layers(outline, field="report_template")
    return render_outline(outline)


def _decoded(sent: str) -> str:
    """Empty unless it is base64 of text."""
    encoded = _BASE64.fullmatch(sent)
    letters = "".join(encoded[1].split()) if encoded else ""
    if len(letters) % 4 == 1:
        return ""
    data = base64.urlsafe_b64decode(letters + "=" * (-len(letters) % 4))
    if data.startswith((b"PK\x03\x04", b"%PDF-")):
        raise _not_text("a DOCX or PDF file")
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8")
    except UnicodeDecodeError:
        if re.search(rb"(?m)^#{1,6} ", data):
            raise _not_text("text that is not UTF-8") from None
        return ""
    # A word such as "Risk" is valid base64 too, of a few printable signs.
    is_chance = sent.isalpha() and not re.search(r"^#|\w[ \n]\w", text)
    return "" if is_chance or _CONTROL.search(text) else text


def _not_text(what: str) -> InvalidArgument:
    problem = f"report_template is base64 of {what}. Make a template of the file with GenerateTemplate."
    return InvalidArgument(problem, reason="TEMPLATE_NOT_TEXT", field="report_template")
