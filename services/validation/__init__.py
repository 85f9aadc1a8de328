"""Grades sources, and checks claims against quotes."""
