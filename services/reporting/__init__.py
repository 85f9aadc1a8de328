"""Lays a report out and drafts its sentences."""
