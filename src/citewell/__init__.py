"""Deep research as gRPC services: every sentence leads to a verbatim quote in a stored source."""
