"""The routes of openJiuwen DeepSearch's server. They also take the arguments of its Python SDK."""

from ...bodies import LARGEST_JSON_BYTES, LARGEST_JSON_WITH_FILE_BYTES
from ..endpoint import Endpoint
from . import chunks, reports, runs, templates

_ROOT = "/api/v1/agent/deepsearch"
_TEMPLATES = f"{_ROOT}/template"
_TEMPLATE = _TEMPLATES + "/{space_id}/{template_id}"

ENDPOINTS = (
    Endpoint("POST", f"{_ROOT}/run/", runs.run, runs.Turn, runs.Cancellation, chunks.Chunk, LARGEST_JSON_BYTES),
    Endpoint(
        "POST",
        _TEMPLATES,
        templates.generate_template,
        templates.TemplateFile,
        templates.TemplateOutcome,
        largest_body=LARGEST_JSON_WITH_FILE_BYTES,
    ),
    Endpoint(
        "PUT",
        _TEMPLATES,
        templates.update_template,
        templates.TemplateUpdate,
        templates.TemplateSaved,
        largest_body=LARGEST_JSON_BYTES,
    ),
    Endpoint("GET", _TEMPLATES + "/{space_id}", templates.list_templates, templates.Space, templates.TemplateList),
    Endpoint("GET", _TEMPLATE, templates.get_template, templates.TemplateId, templates.TemplateContent),
    Endpoint("DELETE", _TEMPLATE, templates.delete_template, templates.TemplateId, templates.Done),
    Endpoint(
        "POST",
        f"{_ROOT}/reports/convert",
        reports.convert_report,
        reports.Conversion,
        reports.ConvertedReport,
        largest_body=LARGEST_JSON_BYTES,
    ),
)
