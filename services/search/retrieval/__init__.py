"""Turns queries into ranked passages."""
