"""The client's methods for knowledge bases."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell.files import folders, upload

from .connection import Connection, own_errors
from .follower import CALL_TIMEOUT_S
from .options import AnyPath, Texts, listed, path_of

if TYPE_CHECKING:
    from citewell.v1.knowledge_pb2_grpc import KnowledgeServiceAsyncStub


class KnowledgeBaseCalls:
    _connection: Connection

    async def upload(
        self, knowledge_base: str, path: AnyPath, *, tier: int | None = None
    ) -> list[pb.KnowledgeDocument]:
        """Brings a base, made if missing, into step with a file or a folder. An unread document has a `problem`."""
        root = folders.resolved(path_of(path))
        found = await asyncio.to_thread(folders.documents_in, root)
        channel = await self._connection.channel()
        async with upload.filling_base(channel, knowledge_base):
            if tier is not None:
                async with self._bases() as stub:
                    await stub.UpdateKnowledgeBase(pb.UpdateKnowledgeBaseRequest(name=knowledge_base, tier=tier))
            outcome = await upload.sync_files(channel, knowledge_base, root, found)
            upload.require_readable(root, outcome)
        await upload.compute_vectors(channel, knowledge_base)
        return [outcome.documents[uri] for uri in sorted(outcome.documents)]

    async def search(self, knowledge_base: str, query: str, *, limit: int = 10) -> pb.SearchKnowledgeBaseResponse:
        """The `passages` that best match a query, and their `sources`."""
        request = pb.SearchKnowledgeBaseRequest(knowledge_base=knowledge_base, query=query, max_passages=limit)
        async with self._bases() as stub:
            return await stub.SearchKnowledgeBase(request)

    async def list_knowledge_bases(self) -> list[pb.KnowledgeBase]:
        """All of them, by name."""
        request = pb.ListKnowledgeBasesRequest()
        bases: list[pb.KnowledgeBase] = []
        async with self._bases() as stub:
            while True:
                page = await stub.ListKnowledgeBases(request, timeout=CALL_TIMEOUT_S)
                bases += page.knowledge_bases
                if not page.next_page_token:
                    return bases
                request.page_token = page.next_page_token

    async def delete_knowledge_base(self, knowledge_base: str) -> None:
        """Deletes a base with its documents. Reports keep the text that they quote."""
        async with self._bases() as stub:
            await stub.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name=knowledge_base))

    async def list_documents(self, knowledge_base: str) -> list[pb.KnowledgeDocument]:
        """All of a base's, by URI."""
        return await upload.list_documents(await self._connection.channel(), knowledge_base)

    async def delete_documents(self, knowledge_base: str, uris: Texts) -> int:
        """Returns how many of them were there."""
        return await upload.delete_documents(await self._connection.channel(), knowledge_base, listed(uris))

    @asynccontextmanager
    async def _bases(self) -> AsyncIterator["KnowledgeServiceAsyncStub"]:
        with own_errors():
            yield pb.KnowledgeServiceStub(await self._connection.channel())
