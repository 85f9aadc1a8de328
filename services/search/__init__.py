"""Finds passages, and keeps the snapshots they are cut from."""
