"""Finds the chain of passages that answers a question of fact, and its short answer."""

from ..small_models import SmallModels
from .case import Case
from .local import answer_locally
from .namesakes import Namesakes
from .with_model import answer_with_model

__all__ = ["Case", "Namesakes", "SmallModels", "answer_locally", "answer_with_model"]
