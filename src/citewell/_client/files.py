"""Saves a report as a file."""

import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import IO

import grpc

from citewell import v1 as pb
from citewell._reports.export_formats import FILE_KINDS
from citewell.errors import FailedPrecondition, InvalidArgument

FORMATS = {kind.suffix: format_ for format_, kind in FILE_KINDS.items()}
_EXPORT_TIMEOUT_S = 600
_BYTES_IN_MEMORY = 32_000_000


def check_output(path: Path, suffixes: Collection[str] = FORMATS) -> None:
    """Finds out before the run, rather than after it, that its result cannot be saved. Changes nothing."""
    if path.suffix.lower() not in suffixes:
        *others, last = suffixes
        raise InvalidArgument(
            f"Cannot tell a format from '{path.name}'; end its name in {', '.join(others)} or {last}."
        )
    try:
        if path.exists():
            os.close(os.open(path, os.O_WRONLY))
        else:
            tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InvalidArgument(f"Cannot write {path}: {error.strerror}.") from None


async def save(
    channel: grpc.aio.Channel, run_id: str, path: Path, version: int = 0, *, whole_sources: bool = False
) -> list[pb.Warning]:
    """In the format that the suffix names. A file that is there stays as it is until all of the new one has come."""
    request = pb.ExportReportRequest(run_id=run_id, version=version, format=FORMATS[path.suffix.lower()])
    request.whole_sources = whole_sources
    warnings: list[pb.Warning] = []
    try:
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as received:
            async for part in pb.ResearchServiceStub(channel).ExportReport(request, timeout=_EXPORT_TIMEOUT_S):
                received.write(part.content)
                warnings += part.warnings
            _copy(received, path)
    except OSError as error:
        raise FailedPrecondition(
            f"Cannot write {path}: {error.strerror}. The report is kept with run {run_id}."
        ) from None
    return warnings


def _copy(received: IO[bytes], path: Path) -> None:
    received.seek(0)
    with path.open("wb") as file:
        shutil.copyfileobj(received, file)
