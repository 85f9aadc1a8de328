"""`citewell read`: prints a file or a page as search sees it."""

import argparse
import asyncio
import re
import sys
from pathlib import Path

from citewell._server.file_formats import MAX_FILE_BYTES
from citewell.errors import CitewellError, one_line

from .documents import Reading
from .readers.pool import ParserPool

# A document must not be able to send commands to the terminal.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PAGES_A_LINE = 250


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="FILE|URL", help="a file, or an http or https address")


def run(arguments: argparse.Namespace) -> int:
    source: str = arguments.source
    try:
        reading = asyncio.run(_read(source))
    except CitewellError as error:
        print(f"citewell: {error.message}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"citewell: {one_line(source, 200)}: {error.strerror}", file=sys.stderr)
        return 2
    for warning in reading.warnings:
        print(f"warning: {one_line(warning.message, 500)}", file=sys.stderr)
    text = "\n\n".join(document.text for document in reading.documents).removesuffix("\n") + "\n"
    sys.stdout.buffer.write((_CONTROLS.sub("", text) if sys.stdout.isatty() else text).encode())
    return 0


async def _read(source: str) -> Reading:
    if source.lower().startswith(("http://", "https://")):
        from citewell._server.settings import Settings

        from .web import read_url

        return await read_url(source, Settings.load())
    with Path(source).expanduser().open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    async with ParserPool(workers=1) as pool:
        return await pool.read(source, data, on_pages=_tell_pages)


def _tell_pages(done: int, total: int) -> None:
    if done and not done % _PAGES_A_LINE:
        print(f"Reading: {done:,} of {total:,} pages", file=sys.stderr)
