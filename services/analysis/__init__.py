"""Picks out of passages what answers a sub-question."""
