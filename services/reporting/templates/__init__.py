"""Makes a template of a file: normalises one, or derives one from an example report."""

from .draft import Draft, draft_template
from .model import improve

__all__ = ["Draft", "draft_template", "improve"]
