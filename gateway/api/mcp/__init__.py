"""The MCP server. It is a client of a gateway, so access rules, limits and errors are the RPCs' own."""
