"""Checks claims against their quotes: code first, then a model for what code cannot settle."""

from .checker import check_claims

__all__ = ["check_claims"]
