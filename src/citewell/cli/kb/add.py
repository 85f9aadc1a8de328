"""`kb add`: brings files, folders and sites into a knowledge base."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc

from citewell import v1 as pb
from citewell.cli import output, terminal
from citewell.cli.connection import connect
from citewell.cli.kb.remove import stored_at
from citewell.errors import CitewellError, InvalidArgument
from citewell.files import folders, upload

Channel = grpc.aio.Channel

_SITE = re.compile("https?://", re.IGNORECASE)
_MOST_WARNINGS = 20


async def add_sources(arguments: argparse.Namespace) -> None:
    if not arguments.sources:
        await _set_tier(arguments)
        return
    # A mistyped path is found before anything is stored.
    files = dict([await _find_files(arguments, source) for source in arguments.sources if not _SITE.match(source)])
    async with connect(arguments) as channel:
        stub, name = pb.KnowledgeServiceStub(channel), arguments.name
        async with upload.filling_base(channel, name):
            if arguments.tier:
                await stub.UpdateKnowledgeBase(pb.UpdateKnowledgeBaseRequest(name=name, tier=arguments.tier))
            for root, found in files.items():
                await _add_files(channel, arguments, root, found)
            for url in filter(_SITE.match, arguments.sources):
                await _add_site(channel, arguments, url)
        if not arguments.no_wait:
            await _wait_for_vectors(channel, name)


async def _set_tier(arguments: argparse.Namespace) -> None:
    if not arguments.tier:
        raise InvalidArgument("Name a file, a folder or a site to add, or give --tier to change the tier.")
    async with connect(arguments) as channel:
        request = pb.UpdateKnowledgeBaseRequest(name=arguments.name, tier=arguments.tier)
        await pb.KnowledgeServiceStub(channel).UpdateKnowledgeBase(request)
    terminal.write(f"{arguments.name}: tier {arguments.tier}\n")


async def _find_files(arguments: argparse.Namespace, source: str) -> tuple[Path, list[folders.LocalFile]]:
    try:
        root = folders.resolved(Path(source))
        return root, folders.documents_in(root)
    except InvalidArgument as error:
        if error.reason in ("NO_DOCUMENTS", "PATH_NOT_FOUND") and (count := await _count_stored(arguments, source)):
            # The folder may be a drive that is not mounted, so nothing is deleted unasked.
            remain = "1 document from it remains" if count == 1 else f"{count:,} documents from it remain"
            command = output.command_line(arguments.server, "kb", "remove", arguments.name, folders.shown(source))
            terminal.tell(f"Warning: {remain} in '{arguments.name}'. To delete what remains: {command}")
        raise


async def _count_stored(arguments: argparse.Namespace, source: str) -> int:
    with suppress(CitewellError, grpc.aio.AioRpcError):
        async with connect(arguments) as channel:
            return len(await stored_at(channel, arguments.name, source))
    return 0


async def _add_files(
    channel: Channel, arguments: argparse.Namespace, root: Path, files: Sequence[folders.LocalFile]
) -> None:
    with _progress("Reading files") as show:
        outcome = await upload.sync_files(channel, arguments.name, root, files, force=arguments.force, on_progress=show)
    upload.require_readable(root, outcome)
    _report(arguments.name, folders.shown(root), outcome, [])


async def _add_site(channel: Channel, arguments: argparse.Namespace, url: str) -> None:
    request = pb.CrawlSiteRequest(
        knowledge_base=arguments.name,
        url=folders.shown(url),
        max_pages=arguments.max_pages,
        max_depth=arguments.max_depth,
    )
    outcome, skipped = upload.Outcome(), []
    with _progress("Crawling") as show:
        async for response in pb.KnowledgeServiceStub(channel).CrawlSite(request):
            if response.change == pb.DOCUMENT_CHANGE_REMOVED:
                outcome.removed += 1
                terminal.tell(response.warning.message)
            elif response.HasField("warning"):
                skipped.append(response.warning.message)
            else:
                outcome.record(response.document, response.change)
                show(len(outcome.documents), arguments.max_pages)
    _report(arguments.name, re.sub(r"[^/]*@", "", request.url), outcome, skipped)


def _report(name: str, source: str, outcome: upload.Outcome, skipped: Sequence[str]) -> None:
    documents = outcome.documents.values()
    problems = [document.problem for document in documents if document.problem]
    warnings = [*problems, *skipped, *(warning.message for document in documents for warning in document.warnings)]
    for warning in warnings[:_MOST_WARNINGS]:
        terminal.tell(f"Warning: {warning}")
    if len(warnings) > _MOST_WARNINGS:
        terminal.tell(f"Warning: and {len(warnings) - _MOST_WARNINGS:,} more.")
    counts = {
        "added": outcome.changes[pb.DOCUMENT_CHANGE_ADDED],
        "updated": outcome.changes[pb.DOCUMENT_CHANGE_UPDATED],
        "unchanged": outcome.changes[pb.DOCUMENT_CHANGE_UNCHANGED],
        "removed": outcome.removed,
        "unreadable": len(problems),
    }
    summary = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count) or "nothing found"
    terminal.write(f"{name}: {summary} from {source}\n")


async def _wait_for_vectors(channel: Channel, name: str) -> None:
    try:
        with _progress("Computing vectors (searchable already; Ctrl-C loses nothing)") as show:
            model = await upload.compute_vectors(channel, name, on_progress=show)
    except CitewellError as error:
        terminal.tell(f"Warning: the documents are stored, but some have no vectors. {error.message}")
    else:
        if not model:
            terminal.tell("It is searched by its words alone; `citewell models pull` adds search by meaning.")


@contextmanager
def _progress(label: str) -> Iterator[upload.Progress]:
    """A bar in a terminal. Elsewhere, a line for every thousand."""
    if not (sys.stderr and sys.stderr.isatty()):
        thousands = 0

        def tell(done: int, total: int) -> None:
            nonlocal thousands
            if thousands < (thousands := done // 1000):
                terminal.tell(f"{label}: {done:,} of {total:,}")

        yield tell
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
