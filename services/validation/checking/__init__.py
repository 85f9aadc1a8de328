"""Checks claims against evidence: code first, then a judge for what code cannot settle."""

from .checker import check_claims
from .local import LocalJudge
from .preparing import prepare_claims

__all__ = ["LocalJudge", "check_claims", "prepare_claims"]
