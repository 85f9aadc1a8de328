"""From a question of fact to a short answer, hop by hop."""

from .for_reports import Hopped, needs_hops, with_chain
from .hops import Hops
from .hunt import Hunt, without_model

__all__ = ["Hopped", "Hops", "Hunt", "needs_hops", "with_chain", "without_model"]
