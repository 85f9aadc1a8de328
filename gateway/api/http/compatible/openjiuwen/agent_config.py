"""The settings of an openJiuwen DeepSearch request, and the run that they ask for."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from citewell import v1 as pb
from citewell.errors import InvalidArgument


class KnowledgeBaseConfig(BaseModel):
    id: str = Field(description="The name of one of the tenant's knowledge bases.")


class LocalSearchEngineConfig(BaseModel):
    knowledge_base_configs: list[KnowledgeBaseConfig | str] | None = None


class LocalSearchConfig(BaseModel):
    local_search_config_ids: list[str] | None = None


class AgentConfig(BaseModel):
    """`llm_config` picks the model profile that has its `base_url` and `model_name`, and its key is discarded.

    Other keys and endpoints are refused. Other settings are passed over, and named in the stream's first chunk.
    """

    model_config = ConfigDict(extra="allow")

    execution_method: Literal["parallel", "dependency_driving", "hybrid"] = "parallel"
    search_mode: Literal["research", "search", "react"] = Field(
        default="research", description="`search` and `react` are answer mode."
    )
    user_feedback_processor_enable: bool = Field(default=False, description="Take edits to the finished report.")
    knowledge_base_configs: list[KnowledgeBaseConfig | str] | None = None
    local_search_engine_config: LocalSearchEngineConfig = LocalSearchEngineConfig()
    local_search_config: LocalSearchConfig = LocalSearchConfig()
    info_collector_search_method: Literal["web", "local", "all"] | None = None
    workflow_human_in_the_loop: bool = Field(default=True, description="Ask back if the question is vague.")
    outline_interaction_enabled: bool = Field(
        default=False, description="Wait for a verdict on the outline. With `agent_config`, true by default."
    )

    def run_request(self, usual: pb.Scope | None) -> pb.RunRequest:
        request = pb.RunRequest(scope=self._scope(usual))
        if self.search_mode != "research":
            request.mode = pb.MODE_ANSWER
            return request
        request.steering.clarify = self.workflow_human_in_the_loop
        request.steering.review_outline = self.outline_interaction_enabled
        # `hybrid` leaves it to the plan. Sections that build on no other are one layer, and so run in parallel.
        if self.execution_method != "parallel":
            request.execution_method = pb.EXECUTION_METHOD_DEPENDENCY_DRIVING
        return request

    def _scope(self, usual: pb.Scope | None) -> pb.Scope | None:
        lists = (
            self.knowledge_base_configs,
            self.local_search_engine_config.knowledge_base_configs,
            self.local_search_config.local_search_config_ids,
        )
        names = [base if isinstance(base, str) else base.id for bases in lists for base in bases or ()]
        # An empty list stays one, for the gateway to refuse. It means neither the operator's bases nor the web.
        scope = usual if all(bases is None for bases in lists) else pb.Scope(knowledge_bases=names)
        if (method := self.info_collector_search_method) is None:
            return scope
        if method != "local" and usual is not None and usual.HasField("web") and not usual.web:
            message = "This server keeps these routes off the web; set info_collector_search_method to local."
            raise InvalidArgument(message, reason="WEB_NOT_ALLOWED", field="info_collector_search_method")
        searched = [] if method == "web" or scope is None else scope.knowledge_bases
        return pb.Scope(knowledge_bases=searched, web=method != "local")
