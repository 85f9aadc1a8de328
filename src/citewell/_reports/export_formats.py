"""The kinds of file that a report can be exported as."""

from typing import NamedTuple

from citewell import v1 as pb

# The most that one message of an exported file holds.
CHUNK_BYTES = 1_000_000


class FileKind(NamedTuple):
    suffix: str
    media_type: str


FILE_KINDS = {
    pb.EXPORT_FORMAT_MARKDOWN: FileKind(".md", "text/markdown; charset=utf-8"),
    pb.EXPORT_FORMAT_HTML: FileKind(".html", "text/html; charset=utf-8"),
    pb.EXPORT_FORMAT_DOCX: FileKind(".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    pb.EXPORT_FORMAT_PDF: FileKind(".pdf", "application/pdf"),
    pb.EXPORT_FORMAT_JSON: FileKind(".json", "application/json"),
    pb.EXPORT_FORMAT_BIBTEX: FileKind(".bib", "application/x-bibtex; charset=utf-8"),
    pb.EXPORT_FORMAT_BUNDLE: FileKind(".zip", "application/zip"),
    pb.EXPORT_FORMAT_CSV: FileKind(".csv", "text/csv; charset=utf-8"),
    pb.EXPORT_FORMAT_XLSX: FileKind(".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}
