"""Durable steps: how a workflow calls a service and records the result, once however often it is replayed."""
