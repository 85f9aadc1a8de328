"""Makes a page of the text that a provider sent."""

import re

from citewell import v1 as pb
from citewell._text.file_errors import UnreadableFile

from ..documents import Document
from ..readers.plain import document_from_text
from ..readers.pool import ParserPool
from .hits import stands_alone
from .results import Page

# Search engines join separate places of a page with these; a quote must not run across one.
_GAP = re.compile(r"\[\.\.\.\]|\[…\]|\.{3,}|…+")
_LEAST_SNIPPET = 20
_MOST_SNIPPETS = 20
# Plain text up to this length is cut into passages in less time than a parser takes to hear of it.
_SHORT = 5000
_MARKED_UP = ("text/html", "text/markdown")


async def page_from_provider(hit: pb.ProviderHit, parsers: ParserPool) -> Page | None:
    """The provider's text, or else its snippets. None if it sent neither."""
    if hit.text.strip() and (document := await _read_text(hit, parsers)):
        document.title = hit.title or document.title
        return Page(hit.uri, document, extent=hit.extent if stands_alone(hit) else pb.EXTENT_PROVIDER_TEXT)
    pieces = (" ".join(piece.split()) for text in hit.snippets[:_MOST_SNIPPETS] for piece in _GAP.split(text[:_SHORT]))
    if text := "\n\n".join(dict.fromkeys(piece for piece in pieces if len(piece.encode()) >= _LEAST_SNIPPET)):
        return Page(hit.uri, document_from_text(hit.title, text), extent=pb.EXTENT_SNIPPET)
    return None


async def _read_text(hit: pb.ProviderHit, parsers: ParserPool) -> Document | None:
    media_type = hit.content_type.partition(";")[0].strip().lower()
    if media_type not in _MARKED_UP and len(hit.text) <= _SHORT:
        return document_from_text(hit.title, hit.text)
    name, content_type = "provider text", f"{media_type if media_type in _MARKED_UP else 'text/plain'}; charset=utf-8"
    try:
        reading = await parsers.read(name, hit.text.encode(), content_type=content_type, url=hit.uri)
    except UnreadableFile:
        return None
    document = reading.documents[0]
    document.title = "" if document.title == name else document.title
    return document if document.text.strip() else None
