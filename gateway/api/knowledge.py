"""The gateway's KnowledgeService, which passes each call on to search."""

from collections.abc import AsyncIterator
from typing import Any

import grpc

from citewell import v1 as pb
from citewell._client.uploads.upload import citewell_errors
from citewell._server.rpc import calls
from citewell._server.rpc.serving import Context

_CALL_S = 600
# An upload, a crawl or a base's vectors may take hours.
_STREAM_S = 24 * 3600


class KnowledgeProxy(pb.KnowledgeServiceServicer):
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._search = pb.KnowledgeServiceStub(channel)

    async def CreateKnowledgeBase(
        self, request: pb.CreateKnowledgeBaseRequest, context: Context
    ) -> pb.CreateKnowledgeBaseResponse:
        return await self._search.CreateKnowledgeBase(request, **calls.outgoing(_CALL_S))

    async def GetKnowledgeBase(
        self, request: pb.GetKnowledgeBaseRequest, context: Context
    ) -> pb.GetKnowledgeBaseResponse:
        return await self._search.GetKnowledgeBase(request, **calls.outgoing(_CALL_S))

    async def UpdateKnowledgeBase(
        self, request: pb.UpdateKnowledgeBaseRequest, context: Context
    ) -> pb.UpdateKnowledgeBaseResponse:
        return await self._search.UpdateKnowledgeBase(request, **calls.outgoing(_CALL_S))

    async def ListKnowledgeBases(
        self, request: pb.ListKnowledgeBasesRequest, context: Context
    ) -> pb.ListKnowledgeBasesResponse:
        return await self._search.ListKnowledgeBases(request, **calls.outgoing(_CALL_S))

    async def DeleteKnowledgeBase(
        self, request: pb.DeleteKnowledgeBaseRequest, context: Context
    ) -> pb.DeleteKnowledgeBaseResponse:
        return await self._search.DeleteKnowledgeBase(request, **calls.outgoing(_CALL_S))

    async def ListDocuments(self, request: pb.ListDocumentsRequest, context: Context) -> pb.ListDocumentsResponse:
        return await self._search.ListDocuments(request, **calls.outgoing(_CALL_S))

    async def DeleteDocuments(self, request: pb.DeleteDocumentsRequest, context: Context) -> pb.DeleteDocumentsResponse:
        return await self._search.DeleteDocuments(request, **calls.outgoing(_CALL_S))

    async def PruneDocuments(self, request: pb.PruneDocumentsRequest, context: Context) -> pb.PruneDocumentsResponse:
        return await self._search.PruneDocuments(request, **calls.outgoing(_CALL_S))

    async def SearchKnowledgeBase(
        self, request: pb.SearchKnowledgeBaseRequest, context: Context
    ) -> pb.SearchKnowledgeBaseResponse:
        return await self._search.SearchKnowledgeBase(request, **calls.outgoing(_CALL_S))

    def UploadDocuments(
        self, request_iterator: AsyncIterator[pb.UploadDocumentsRequest], context: Context
    ) -> AsyncIterator[pb.UploadDocumentsResponse]:
        return _relay(self._search.UploadDocuments(request_iterator, **calls.outgoing(_STREAM_S)))

    def CrawlSite(self, request: pb.CrawlSiteRequest, context: Context) -> AsyncIterator[pb.CrawlSiteResponse]:
        return _relay(self._search.CrawlSite(request, **calls.outgoing(_STREAM_S)))

    def ComputeVectors(
        self, request: pb.ComputeVectorsRequest, context: Context
    ) -> AsyncIterator[pb.ComputeVectorsResponse]:
        return _relay(self._search.ComputeVectors(request, **calls.outgoing(_STREAM_S)))


async def _relay(call: Any) -> AsyncIterator[Any]:
    try:
        with citewell_errors():
            async for response in call:
                yield response
    finally:
        call.cancel()
