"""Keeps deleted documents out of all that the gateway gives, but for the quotes that finished reports cite.

Stored runs are not rewritten. `Redactor` stands between them and callers, and `guard` between a run and its record.
"""

from .redactor import Redactor, stored_rounds

__all__ = ["Redactor", "stored_rounds"]
