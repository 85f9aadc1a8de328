"""Reading for a report with no language model: it finds and arranges what the sources say, in their own words."""

from .reader import read

__all__ = ["read"]
