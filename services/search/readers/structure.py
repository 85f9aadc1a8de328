"""Reads a file for a template: its headings, under limits that are tighter than those for documents."""

from pathlib import PurePosixPath

from citewell import v1 as pb
from citewell._reports.outline import MAX_TEMPLATE_BYTES, MOST_HEADINGS
from citewell._server.file_formats import SAVE_AS, format_of
from citewell._text.file_errors import UnreadableFile, too_large

from ..documents import Reading
from .dispatch import read_file

MOST_PAGES = 512
MOST_UNZIPPED_MB = 50
LARGEST_BODY_MB = 8
_TYPED = ("markdown", "text")
_LONGEST_OPENING = 2000
_NOT_PROSE = (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_TABLE)


def read_structure(name: str, data: bytes) -> pb.ReadStructureResponse:
    kind = "pdf" if data.startswith(b"%PDF-") else format_of(name)
    _check_limits(name, kind, data)
    reading = _read_page(data) if kind == "html" and data else read_file(name, data)
    document = reading.documents[0]
    structure = pb.FileStructure(
        title=document.title, text=document.text[:MAX_TEMPLATE_BYTES], is_markdown=kind in _TYPED
    )
    for heading in document.headings:
        prose = [document.text[start:end] for kind, start, end in heading.blocks if kind not in _NOT_PROSE]
        structure.headings.add(
            text=heading.text,
            level=heading.level,
            page=heading.page,
            opening="\n".join(prose)[:_LONGEST_OPENING],
            length=sum(end - start for _, start, end in heading.blocks),
            has_table=any(kind == pb.BLOCK_KIND_TABLE for kind, _, _ in heading.blocks),
        )
    return pb.ReadStructureResponse(structure=structure, warnings=reading.warnings)


def _read_page(data: bytes) -> Reading:
    """In a template, a heading with nothing under it is a section too."""
    from .html import read_html

    return Reading([read_html(data, "", "", keep_empty_sections=True)])


def _check_limits(name: str, kind: str | None, data: bytes) -> None:
    if kind not in (*_TYPED, "html", "docx", "pdf"):
        advice = "; save it as .docx" if SAVE_AS.get(PurePosixPath(name).suffix.lower()) == ".docx" else ""
        problem = f"a template is made from Markdown (.md), HTML (.html), DOCX (.docx) or PDF (.pdf){advice}"
        raise UnreadableFile(problem, reason="FILE_UNSUPPORTED")
    if kind in _TYPED and len(data) > MAX_TEMPLATE_BYTES:
        raise too_large(f"it is over the limit of {MAX_TEMPLATE_BYTES // 2**20} MB of Markdown")
    if kind in _TYPED and data.count(b"\n#") > MOST_HEADINGS:
        raise too_large(f"it has over {MOST_HEADINGS:,} headings")
    if kind == "pdf" and b"%PDF-" in data[:1024]:
        from .pdf.document import count_pages

        if (pages := count_pages(data)) > MOST_PAGES:
            raise too_large(f"it has {pages:,} pages, and the limit for a template is {MOST_PAGES}")
    if kind == "docx" and data.startswith(b"PK"):
        _check_word(data)


def _check_word(data: bytes) -> None:
    from .office.package import open_package

    with open_package(data, ".docx", most_unpacked_mb=MOST_UNZIPPED_MB) as package:
        if package.archive.getinfo(package.related("officeDocument")).file_size > LARGEST_BODY_MB * 2**20:
            raise too_large(f"its document.xml is over the limit of {LARGEST_BODY_MB} MB")
