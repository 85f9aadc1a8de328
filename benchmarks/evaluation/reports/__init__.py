"""Measures whole reports, and where the facts that they should hold are lost."""

from .abstention import ABSTENTION
from .measures import measure_reports, oracle_profile
from .sets import REPORT_SETS

__all__ = ["ABSTENTION", "REPORT_SETS", "measure_reports", "oracle_profile"]
