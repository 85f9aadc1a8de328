"""Fills a caller's JSON Schema, one researched question for each field."""
