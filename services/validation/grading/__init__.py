"""Gives sources their tiers, groups copies and applies the quality gate. No model, no network."""

from .grader import Grader
from .settings import GradingSettings

__all__ = ["Grader", "GradingSettings"]
