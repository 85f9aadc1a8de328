"""The client's methods for knowledge bases."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell._client.uploads import folders, upload
from citewell._client.uploads.plan import Sync, UploadPlan

from .connection import Connection, own_errors
from .follower import CALL_TIMEOUT_S
from .options import AnyPath, Texts, listed, path_of

if TYPE_CHECKING:
    from citewell.v1.knowledge_pb2_grpc import KnowledgeServiceAsyncStub


class KnowledgeBaseCalls:
    _connection: Connection

    async def upload(
        self,
        knowledge_base: str,
        path: AnyPath,
        *,
        tier: int | None = None,
        allow_removals: bool = False,
        stored_as: AnyPath = "",
    ) -> list[pb.KnowledgeDocument]:
        """Brings a base, made if missing, into step with a file or a folder. An unread document has a `problem`.

        Raises FailedPrecondition, with nothing changed, if a large share would go and `allow_removals` is not set.
        """
        root, sync = await self._prepare(knowledge_base, path, stored_as)
        if not allow_removals:
            upload.require_few_removals(knowledge_base, root, sync)
        channel = await self._connection.channel()
        async with upload.filling_base(channel, knowledge_base):
            if tier is not None:
                async with self._bases() as stub:
                    await stub.UpdateKnowledgeBase(pb.UpdateKnowledgeBaseRequest(name=knowledge_base, tier=tier))
            outcome = await upload.run_sync(channel, knowledge_base, sync)
            upload.require_readable(root, outcome)
        await upload.compute_vectors(channel, knowledge_base)
        return [outcome.documents[uri] for uri in sorted(outcome.documents)]

    async def plan_upload(self, knowledge_base: str, path: AnyPath, *, stored_as: AnyPath = "") -> UploadPlan:
        """A dry run of `upload`: the URIs that would be `added`, `updated`, `unchanged` and `removed`."""
        return (await self._prepare(knowledge_base, path, stored_as))[1].plan

    async def _prepare(self, knowledge_base: str, path: AnyPath, stored_as: AnyPath) -> tuple[Path, Sync]:
        root = folders.resolved(path_of(path))
        found = await asyncio.to_thread(folders.documents_in, root)
        channel = await self._connection.channel()
        return root, await upload.prepare_sync(channel, knowledge_base, root, found, stored_as=os.fspath(stored_as))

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
