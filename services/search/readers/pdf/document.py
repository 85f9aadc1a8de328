"""Reads a PDF file."""

import re
from collections import Counter
from itertools import islice, pairwise
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from citewell import v1 as pb
from citewell._text.file_errors import UnreadableFile, damaged, encrypted, too_large

from ...documents import Document, Reading
from ..dates import parse_date
from ..progress import advance
from ..unsure import unsure_warning
from ..writer import tidy
from .drawing import read_page
from .layout import Page, lay_out, reading_order
from .line_numbers import LineNumbers
from .paragraphs import make_paragraphs
from .running import take_running_lines
from .structure import Structure

MOST_PAGES = 5000
# What the program calls a file that nobody gave a title.
_NO_TITLE = re.compile(r"^Microsoft \w+ - |\.\w{2,4}$|^untitled|^PowerPoint Presentation$|^\S*$", re.IGNORECASE)
_NO_AUTHOR = {"", "administrator", "admin", "user", "unknown", "anonymous"}
_UNMAPPED = re.compile("[\ufffd\ue000-\uf8ff]")
_CAUSES = {
    "SCANNED": "scanned images with no text layer; run OCR on the file first",
    "GARBLED": "set in fonts that do not map to characters; run OCR on the file first",
    "DAMAGED": "damaged",
}


def read_pdf(data: bytes) -> Reading:
    with _open(data) as pdf:
        if len(pdf) > MOST_PAGES:
            raise too_large(f"it has {len(pdf):,} pages, and the limit is {MOST_PAGES:,}")
        pdf.init_forms()
        pages, skipped = _read_pages(pdf)
        if skipped and not pages:
            cause = max(skipped, key=lambda cause: len(skipped[cause]))
            raise UnreadableFile(f"its pages are {_CAUSES[cause]}", reason=f"FILE_{cause}")
        body_size, leading = _body_type(pages)
        running = take_running_lines(pages, body_size)
        parts = [(p.number, part) for p in pages for part in make_paragraphs(reading_order(p), p.number, leading)]
        structure = Structure(parts, body_size, _bookmarks(pdf))
        writer = structure.write(running)
        title = tidy(_property(pdf, "Title"))
        authors = [tidy(name) for name in _property(pdf, "Author").split(";") if tidy(name).lower() not in _NO_AUTHOR]
        published = parse_date(_property(pdf, "CreationDate"))
    is_stale = (
        not title or (title.isascii() and _NO_TITLE.search(title)) or title.lower() not in structure.opening.lower()
    )
    document = writer.document((structure.title or title) if is_stale else title, published, authors)
    return Reading([document], [*(_warning(*each) for each in skipped.items()), *_unsure_warnings(document)])


def count_pages(data: bytes) -> int:
    with _open(data) as pdf:
        return len(pdf)


def _open(data: bytes) -> Any:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise encrypted() from None
        raise damaged("it is cut short, or is no PDF file") from None


def _property(pdf: Any, name: str) -> str:
    try:
        return str(pdf.get_metadata_value(name))
    except UnicodeDecodeError:
        return ""


def _read_pages(pdf: Any) -> tuple[list[Page], dict[str, list[int]]]:
    """The pages with text, and the numbers of those that could not be read, by cause."""
    pages: list[Page] = []
    skipped: dict[str, list[int]] = {}
    line_numbers = LineNumbers()
    for number in range(1, len(pdf) + 1):
        advance(number - 1, len(pdf))
        try:
            page = pdf[number - 1]
            drawing = read_page(page)
            page.close()
        except pypdfium2.PdfiumError:
            skipped.setdefault("DAMAGED", []).append(number)
            continue
        unmapped = len(_UNMAPPED.findall("".join([glyph.text for glyph in drawing.glyphs])))
        if unmapped * 3 > len(drawing.glyphs):
            skipped.setdefault("GARBLED", []).append(number)
        elif drawing.has_image and not any(glyph.text[:1].isalpha() for glyph in drawing.glyphs):
            skipped.setdefault("SCANNED", []).append(number)
        elif drawing.glyphs:
            pages.append(lay_out(number, drawing, line_numbers))
            if pages[-1].has_garbled_lines:
                skipped.setdefault("GARBLED", []).append(number)
    advance(len(pdf), len(pdf))
    return pages, skipped


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:10])) + (f" and {len(numbers) - 10} more" if len(numbers) > 10 else "")


def _warning(cause: str, numbers: list[int]) -> pb.Warning:
    message = f"skipped on page {_listed(numbers)}: parts that are {_CAUSES[cause]}"
    return pb.Warning(reason=f"PAGES_{cause}", message=message)


def _unsure_warnings(document: Document) -> list[pb.Warning]:
    pages: dict[str, set[int]] = {}
    for block in (block for passage in document.passages for block in passage.blocks):
        for part in re.findall(r"\[unsure (equation|table row): ", document.text[block.start : block.end]):
            pages.setdefault(part, set()).add(block.page)
    return [unsure_warning(f"{part}s on page {_listed(sorted(numbers))}") for part, numbers in pages.items()]


def _body_type(pages: list[Page]) -> tuple[float, float]:
    """The size of the running text, and the distance between its lines in times that size."""
    sizes: Counter[float] = Counter()
    steps: Counter[float] = Counter()
    for page in pages:
        for line in page.all_lines:
            sizes[line.size] += 1 if line.mono else len(line.text)
        for above, line in pairwise(page.all_lines):
            if above.size == line.size and 0.9 < (step := (line.baseline - above.baseline) / line.size) < 2.7:
                steps[round(step, 1)] += 1 if line.mono else len(above.text)
    return max(sizes, key=sizes.__getitem__, default=10), max(steps, key=steps.__getitem__, default=1.2)


def _bookmarks(pdf: Any) -> list[tuple[int, int, str]]:
    """Page, depth and title."""
    bookmarks = []
    for bookmark in islice(pdf.get_toc(), 10_000):
        try:
            if (target := bookmark.get_dest()) and (index := target.get_index()) is not None:
                bookmarks.append((index + 1, bookmark.level, bookmark.get_title()))
        except UnicodeDecodeError:
            continue
    return bookmarks
