"""The MCP server's settings."""

from pydantic import Field

from citewell._server.settings import EnvironmentSettings


class McpSettings(EnvironmentSettings):
    prefix = "CITEWELL_MCP_"

    # Hosts built on the TypeScript SDK give a call 60 seconds, and some have no setting for it.
    wait_s: float = Field(default=45, gt=0, description="How long a tool waits before it returns an id to wait on.")
