"""Turns files and pages into snapshots and passages."""

from .errors import UnreadableFile
from .plain import document_from_text
from .pool import ParserPool

__all__ = ["ParserPool", "UnreadableFile", "document_from_text"]
