"""From a report's layout to checked sentences, and from those to the report."""

from .checked import Checked
from .composer import Composer, Piece
from .section import SectionWriter

__all__ = ["Checked", "Composer", "Piece", "SectionWriter"]
