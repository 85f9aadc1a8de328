"""Small models that run on the CPU, shared by the services. Importing this loads none of their libraries.

`citewell models pull` fetches them; nothing else ever downloads. A service asks `is_ready`, and does without.
"""

from .catalog import (
    EMBEDDERS,
    ENTAILMENT,
    READER,
    RERANKER,
    SECOND_ENTAILMENT,
    LocalModel,
    LocalModelSettings,
    is_ready,
)

__all__ = [
    "EMBEDDERS",
    "ENTAILMENT",
    "READER",
    "RERANKER",
    "SECOND_ENTAILMENT",
    "LocalModel",
    "LocalModelSettings",
    "is_ready",
]
