"""openJiuwen DeepSearch's `agent_config`, and the run that it asks for."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from citewell import v1 as pb
from citewell.errors import InvalidArgument

_KEY_OR_ENDPOINT = re.compile(
    r"(^|_)((api)?keys?|token|secret|password|credentials?|authorization|headers?"
    r"|(base)?urls?|uri|endpoints?|host|proxy|api_base|file|func)$"
)
_MOST_NAMED = 8


class KnowledgeBaseConfig(BaseModel):
    id: str = Field(description="The name of one of the tenant's knowledge bases.")


class LocalSearchEngineConfig(BaseModel):
    knowledge_base_configs: list[KnowledgeBaseConfig | str] = []


class LocalSearchConfig(BaseModel):
    local_search_config_ids: list[str] = []


class AgentConfig(BaseModel):
    """Keys and endpoints are refused. Other settings are passed over, and named in the stream's first chunk."""

    model_config = ConfigDict(extra="allow")

    execution_method: Literal["parallel", "dependency_driving"] = "parallel"
    search_mode: Literal["research", "search"] = Field(default="research", description="`search` is answer mode.")
    user_feedback_processor_enable: bool = Field(default=False, description="Take edits to the finished report.")
    knowledge_base_configs: list[KnowledgeBaseConfig | str] = []
    local_search_engine_config: LocalSearchEngineConfig = LocalSearchEngineConfig()
    local_search_config: LocalSearchConfig = LocalSearchConfig()
    info_collector_search_method: Literal["web", "local", "all"] | None = None
    workflow_human_in_the_loop: bool = Field(default=True, description="Ask back if the question is vague.")
    outline_interaction_enabled: bool = Field(default=True, description="Wait for a verdict on the outline.")

    def run_request(self, usual: pb.Scope) -> pb.RunRequest:
        request = pb.RunRequest(scope=self._scope(usual))
        if self.search_mode == "search":
            request.mode = pb.MODE_ANSWER
            return request
        request.steering.clarify = self.workflow_human_in_the_loop
        request.steering.review_outline = self.outline_interaction_enabled
        if self.execution_method == "dependency_driving":
            request.execution_method = pb.EXECUTION_METHOD_DEPENDENCY_DRIVING
        return request

    def _scope(self, usual: pb.Scope) -> pb.Scope:
        bases = (
            *self.knowledge_base_configs,
            *self.local_search_engine_config.knowledge_base_configs,
            *self.local_search_config.local_search_config_ids,
        )
        names = [base if isinstance(base, str) else base.id for base in bases]
        scope = pb.Scope(knowledge_bases=names) if names else usual
        if (method := self.info_collector_search_method) is None:
            return scope
        if method != "local" and usual.HasField("web") and not usual.web:
            message = "This server keeps these routes off the web; set info_collector_search_method to local."
            raise InvalidArgument(message, reason="WEB_NOT_ALLOWED", field="info_collector_search_method")
        return pb.Scope(knowledge_bases=[] if method == "web" else scope.knowledge_bases, web=method != "local")


def refuse_keys_and_endpoints(settings: Mapping[str, Any]) -> None:
    """The error holds their names, never their values."""
    if found := list(dict.fromkeys(_keys_and_endpoints(settings, ""))):
        raise InvalidArgument(
            f"Keys and endpoints are the operator's to set. Remove: {', '.join(found[:_MOST_NAMED])}.",
            reason="SETTING_REFUSED",
            field=found[0],
        )


def _keys_and_endpoints(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _keys_and_endpoints(item, path)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            words = re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", name).lower()
            if item and _KEY_OR_ENDPOINT.search(words):
                yield path + name[:60]
            else:
                yield from _keys_and_endpoints(item, f"{path}{name[:60]}.")
