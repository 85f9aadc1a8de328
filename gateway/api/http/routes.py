"""Which route calls which RPC. The server and its OpenAPI document are both made from this table."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from starlette.responses import Response

from citewell.errors import InvalidArgument
from citewell.v1 import knowledge_pb2, research_pb2, template_pb2

from . import bodies, handlers
from .caller import Caller
from .mapping import filled, from_text

RPCS: dict[str, MethodDescriptor] = {
    method.name: method
    for file in (research_pb2.DESCRIPTOR, knowledge_pb2.DESCRIPTOR, template_pb2.DESCRIPTOR)
    for service in file.services_by_name.values()
    for method in service.methods
}


@dataclass(frozen=True)
class Operation:
    """The request message is filled from the path's parts, and from the body or else the query."""

    method: str
    path: str
    rpc: str
    handler: Callable[[Caller, str, Any], Awaitable[Response]] = handlers.reply
    largest_body: int = bodies.LARGEST_JSON_BYTES

    @property
    def takes_json(self) -> bool:
        return self.method in ("POST", "PATCH")

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"\{(\w+)", self.path)

    @property
    def query_fields(self) -> list[FieldDescriptor]:
        if self.method not in ("GET", "DELETE"):
            return []
        fields = RPCS[self.rpc].input_type.fields
        return [field for field in fields if not (field.name in self.path_names or field.is_repeated)]

    async def __call__(self, caller: Caller) -> Response:
        request, kind = caller.request, RPCS[self.rpc].input_type
        known = {name for field in self.query_fields for name in (field.name, field.json_name)}
        if unknown := sorted(request.query_params.keys() - known):
            takes = ", ".join(field.name for field in self.query_fields) or "none"
            name = unknown[0][:100]
            raise InvalidArgument(f"There is no query parameter '{name}'. This route takes: {takes}.", field=name)
        message = GetMessageClass(kind)()
        if self.takes_json:
            filled(message, await caller.body(self.largest_body))
        texts = {name: text for name, text in request.query_params.items() if text}
        texts |= {name: text for name, text in request.path_params.items() if name in kind.fields_by_name}
        return await self.handler(caller, self.rpc, filled(message, from_text(kind, texts)))


_RUN, _BASE = "/v1/runs/{run_id}", "/v1/knowledge-bases/{knowledge_base}"

OPERATIONS = (
    Operation("POST", "/v1/runs", "Run", handlers.start),
    Operation("GET", "/v1/runs", "ListRuns"),
    Operation("GET", _RUN, "GetRun"),
    Operation("DELETE", _RUN, "DeleteRun"),
    Operation("GET", f"{_RUN}/events", "Watch", handlers.watch),
    Operation("POST", f"{_RUN}/events/dismiss", "DismissEvents"),
    Operation("POST", f"{_RUN}/cancel", "Cancel"),
    Operation("POST", f"{_RUN}/respond", "Respond"),
    Operation("POST", f"{_RUN}/refine", "Refine", handlers.start),
    Operation("GET", f"{_RUN}/report", "GetReport"),
    Operation("GET", f"{_RUN}/export", "ExportReport", handlers.download),
    Operation("GET", f"{_RUN}/graph", "GetInferenceGraph"),
    Operation("GET", _RUN + "/rounds/{round}", "GetRound"),
    Operation("GET", "/v1/sources/{source_id}", "GetSource"),
    Operation("POST", "/v1/verify", "Verify"),
    Operation("POST", "/v1/templates", "GenerateTemplate", largest_body=bodies.LARGEST_JSON_WITH_FILE_BYTES),
    Operation("POST", "/v1/stored-templates", "SaveTemplate"),
    Operation("GET", "/v1/stored-templates", "ListTemplates"),
    Operation("GET", "/v1/stored-templates/{id}", "GetTemplate"),
    Operation("DELETE", "/v1/stored-templates/{id}", "DeleteTemplate"),
    Operation("POST", "/v1/model-profiles/find", "FindModelProfile"),
    Operation("GET", "/v1/server", "GetServerInfo"),
    Operation("POST", "/v1/knowledge-bases", "CreateKnowledgeBase"),
    Operation("GET", "/v1/knowledge-bases", "ListKnowledgeBases"),
    Operation("GET", "/v1/knowledge-bases/{name}", "GetKnowledgeBase"),
    Operation("PATCH", "/v1/knowledge-bases/{name}", "UpdateKnowledgeBase"),
    Operation("DELETE", "/v1/knowledge-bases/{name}", "DeleteKnowledgeBase"),
    Operation("GET", f"{_BASE}/documents", "ListDocuments"),
    Operation("PUT", _BASE + "/documents/{path:path}", "UploadDocuments", handlers.upload),
    Operation("DELETE", _BASE + "/documents/{path:path}", "DeleteDocuments", handlers.remove),
    Operation("POST", f"{_BASE}/prune", "PruneDocuments"),
    Operation("POST", f"{_BASE}/search", "SearchKnowledgeBase"),
    Operation("POST", f"{_BASE}/crawl", "CrawlSite", handlers.relay),
    Operation("POST", f"{_BASE}/vectors", "ComputeVectors", handlers.relay),
)
