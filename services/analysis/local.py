"""Reading with no language model."""

import asyncio
from collections.abc import Callable

from citewell import v1 as pb
from citewell._server.local_models import LocalModelSettings
from citewell.errors import FailedPrecondition

from .brief import Brief
from .by_words.picking import analyze_locally
from .small_models import SmallModels


class LocalReader:
    """Reads by words, and with the small local models if they have been pulled."""

    def __init__(self, settings: LocalModelSettings) -> None:
        self._settings = settings

    async def findings(self, brief: Brief) -> pb.AnalyzeResponse:
        return await self._run(lambda brief, models: analyze_locally(brief), brief)

    async def _run(
        self, read: Callable[[Brief, SmallModels | None], pb.AnalyzeResponse], brief: Brief
    ) -> pb.AnalyzeResponse:
        try:
            return await asyncio.to_thread(lambda: read(brief, SmallModels(self._settings)))
        except FailedPrecondition as damaged:
            reply = await asyncio.to_thread(read, brief, None)
            reply.warnings.add(reason=damaged.reason, message=damaged.message, subject="analysis")
            return reply
