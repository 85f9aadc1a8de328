"""Checks statements against evidence: code first, then a model for what code cannot settle."""

from .checker import check_claims
from .entailment import Entailment
from .verifier import verify_statements

__all__ = ["Entailment", "check_claims", "verify_statements"]
