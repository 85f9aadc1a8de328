"""The local models, as answering uses them. Everything here blocks.

Each hop sends the earlier hops' passages again, so results are remembered.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from citewell._server.local_models import EMBEDDERS, READER, RERANKER, LocalModel, LocalModelSettings, is_ready
from citewell._server.rpc.calls import current_tenant

if TYPE_CHECKING:
    from citewell._server.local_models.runtime import Spans


class SmallModels:
    """Made for one call."""

    def __init__(self, settings: LocalModelSettings) -> None:
        self._tenant = current_tenant()
        self.can_read = is_ready(RERANKER, settings) and is_ready(READER, settings)
        self._settings = settings

    @property
    def can_compare_languages(self) -> bool:
        return is_ready(EMBEDDERS["multilingual"], self._settings)

    def relevance(self, question: str, text: str) -> float:
        return _run(self._tenant, RERANKER, question, text)[0]

    def read(self, question: str, text: str) -> "Spans":
        return _read(self._tenant, question, text)

    def similarity(self, one: str, other: str) -> float:
        mine, theirs = (_run(self._tenant, EMBEDDERS["multilingual"], text, None) for text in (one, other))
        return sum(a * b for a, b in zip(mine, theirs, strict=True))


@lru_cache(maxsize=2048)
def _run(_tenant: str, model: LocalModel, text: str, pair: str | None) -> Sequence[float]:
    from citewell._server.local_models.runtime import load

    return tuple(load(model).run(text, pair).tolist())


@lru_cache(maxsize=256)
def _read(_tenant: str, question: str, text: str) -> "Spans":
    from citewell._server.local_models.runtime import load

    return load(READER).spans(question, text)
