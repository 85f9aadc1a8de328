"""`kb remove`: deletes a knowledge base, or some of its documents."""

import argparse
from pathlib import Path

import grpc

from citewell import v1 as pb
from citewell._cli import terminal
from citewell._cli.connection import connect
from citewell._client.uploads import copies, folders, upload
from citewell.errors import NotFound


async def remove_sources(arguments: argparse.Namespace) -> None:
    name = arguments.name
    async with connect(arguments) as channel:
        if not arguments.sources:
            await pb.KnowledgeServiceStub(channel).DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name=name))
            terminal.write(f"{name}: removed\n")
            return
        uris: set[str] = set()
        for source in arguments.sources:
            if not (found := await stored_at(channel, name, source)):
                raise NotFound(f"'{name}' has no document at or below {folders.shown(source)}.")
            uris.update(found)
        terminal.write(f"{name}: {await upload.delete_documents(channel, name, sorted(uris)):,} removed\n")


async def stored_at(channel: grpc.aio.Channel, name: str, source: str) -> set[str]:
    """The URIs of the documents at and below a path or URL, as it was typed or as `kb list` shows it."""
    if "://" in source:
        uris = {folders.shown(source), upload.address_of(source)}
    else:
        uris = {Path(source).expanduser().absolute().as_uri(), upload.address_of(source)}
    found = {found for uri in uris for found in await upload.documents_under(channel, name, uri)}
    return found if found or "://" in source else await _stored_from_another_path(channel, name, source)


async def _stored_from_another_path(channel: grpc.aio.Channel, name: str, source: str) -> set[str]:
    """Only where an earlier sync went: nothing is deleted for being alike."""
    stored = {document.uri: document for document in await upload.list_documents(channel, name)}
    place = copies.remembered(upload.address_of(source), [""], stored)
    return {uri for uri in stored if place and copies.is_within(uri, place)}
