"""Scores the evidence, and decides whether to search again."""
