"""From a question of fact to a short answer, hop by hop."""

from .for_reports import Hopped, needs_hops, with_chain_first
from .hops import Hops
from .hunt import Hunt, without_model

__all__ = ["Hopped", "Hops", "Hunt", "needs_hops", "with_chain_first", "without_model"]
