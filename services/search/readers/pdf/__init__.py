"""PDF files: from placed glyphs back to headings, paragraphs and tables."""

from .document import read_pdf

__all__ = ["read_pdf"]
