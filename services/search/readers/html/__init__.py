"""Web pages: their main text, and what they say about themselves."""

from .page import read_html

__all__ = ["read_html"]
