"""The client for language models behind any OpenAI-compatible endpoint.

async with open_models() as models:
    session = models.session(Role.INTENT, request.options)
    done = await with_fallback("planning", session, ModelPlanner, LocalPlanner(), lambda each: each.plan(task))
"""

from .embeddings import Embedder
from .errors import BudgetReached, ModelMisconfigured, ModelUnavailable, ReplyCutOff
from .fallback import Outcome, with_fallback
from .models import Models, open_models, unused_endpoints
from .prompts import as_data, estimate_tokens, load_prompt, pack
from .session import ModelSession
from .settings import Role

__all__ = [
    "BudgetReached",
    "Embedder",
    "ModelMisconfigured",
    "ModelSession",
    "ModelUnavailable",
    "Models",
    "Outcome",
    "ReplyCutOff",
    "Role",
    "as_data",
    "estimate_tokens",
    "load_prompt",
    "open_models",
    "pack",
    "unused_endpoints",
    "with_fallback",
]
