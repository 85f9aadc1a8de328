"""What callers meet: the RPCs, the checks of their requests, and the HTTP and MCP servers."""
