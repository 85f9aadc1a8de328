"""Reading by a language model."""

from citewell import v1 as pb
from citewell._server.llm import ModelSession

from ..brief import Brief
from .findings import read_findings, read_rows


class ModelReader:
    """Picks numbered sentences in one call. It has no word on coverage when there is nothing new to read."""

    def __init__(self, session: ModelSession) -> None:
        self._session = session

    async def findings(self, brief: Brief) -> pb.AnalyzeResponse:
        return await read_findings(self._session, brief) if _has_news(brief) else pb.AnalyzeResponse()

    async def rows(self, brief: Brief) -> pb.AnalyzeResponse:
        return await read_rows(self._session, brief) if _has_news(brief) else pb.AnalyzeResponse()

    async def values(self, brief: Brief) -> pb.AnalyzeResponse:
        from ..values import by_row
        from .values import read_values

        return await by_row(brief, lambda row: read_values(self._session, row))


def _has_news(brief: Brief) -> bool:
    return any(reading.units for reading in brief.unread)
