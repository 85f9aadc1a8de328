"""The client for language models behind any OpenAI-compatible endpoint.

async with open_models() as models:
    session = models.session(Role.INTENT, request.options)
    try:
        plan = await session.ask(system, user, into=Plan, max_tokens=800) if session else plan_locally()
    except ModelUnavailable as error:
        plan, warning = plan_locally(), error.warning("intent")
"""

from .embeddings import Embedder
from .errors import BudgetReached, ModelMisconfigured, ModelUnavailable, ReplyCutOff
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
    "ReplyCutOff",
    "Role",
    "as_data",
    "estimate_tokens",
    "load_prompt",
    "open_models",
    "pack",
    "unused_endpoints",
]
