"""The HTTP server. It is a gRPC client of its own gateway, so access rules, limits and errors are the RPCs' own."""
