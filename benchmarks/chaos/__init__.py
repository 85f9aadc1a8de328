"""Puts runs through real replicas while it breaks them. See docs/operations.md."""
