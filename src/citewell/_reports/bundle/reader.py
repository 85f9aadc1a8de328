"""Opens a bundle that came from anyone. Nothing is unpacked to disk, and sizes are checked before anything is read."""

import io
import json
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from citewell.errors import FailedPrecondition, one_line

from . import layout

_EVIDENCE = re.compile(r"snapshots/[0-9a-f]{64}\.txt|excerpts/[0-9a-f]{64}\.json")
_OWN_FILES = (layout.MANIFEST, layout.REPORT, layout.MARKDOWN, layout.PAGE)
# Zip programs add an entry for each folder.
_FOLDERS = ("snapshots/", layout.EXCERPTS)
_LARGEST_READ_BYTES = 2_000_000
_HARMLESS_BYTES = 10_000
_ENCRYPTED = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


class BadBundle(FailedPrecondition):
    reason = "BAD_BUNDLE"


class _Sipped(io.BufferedReader):
    """zipfile reads an archive's whole list of files at once, however long it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _LARGEST_READ_BYTES:
            raise BadBundle(f"It lists more than {layout.MOST_FILES:,} files.")
        return super().read(size)


class Bundle:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        entries = [entry for entry in archive.infolist() if entry.orig_filename not in _FOLDERS]
        self.paths = {entry.filename for entry in entries}
        if layout.MANIFEST not in self.paths:
            raise BadBundle(f"It has no {layout.MANIFEST} at its top, so it is not an evidence bundle.")
        _check_sizes(entries)
        self.manifest = self.read(layout.MANIFEST)
        # Before the names, because a later format may have others.
        self.hashes = _hashes_in(self.manifest)
        _check_names(entries)

    def read(self, path: str) -> bytes:
        try:
            with self._archive.open(path) as file:
                # In parts, so that an entry cannot unpack to more than the size it declares.
                return b"".join(iter(lambda: file.read(_LARGEST_READ_BYTES // 2), b""))
        except _DAMAGE:
            raise BadBundle(f"{path} is damaged.") from None


@contextmanager
def open_bundle(path: Path) -> Iterator[Bundle]:
    with _Sipped(io.FileIO(path)) as file:
        try:
            archive = zipfile.ZipFile(file)
        except _DAMAGE:
            raise BadBundle("It is not a ZIP file, or is cut short.") from None
        with archive:
            yield Bundle(archive)


def parse_json(content: bytes, path: str) -> Any:
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise BadBundle(f"{path} is not valid JSON.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Another program might read the first of two values, where this one would check the last."""
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return unique


def _check_sizes(entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > layout.MOST_FILES:
        raise BadBundle(f"It lists more than {layout.MOST_FILES:,} files.")
    if sum(entry.file_size for entry in entries) > layout.MOST_BYTES:
        raise BadBundle(f"It unpacks to more than {layout.MOST_BYTES // 10**6:,} MB.")
    for entry in entries:
        if entry.file_size > layout.MOST_FILE_BYTES:
            raise BadBundle(f"{_name(entry)} unpacks to more than {layout.MOST_FILE_BYTES // 10**6} MB.")
        if entry.file_size > max(entry.compress_size * layout.HIGHEST_RATIO, _HARMLESS_BYTES):
            raise BadBundle(f"{_name(entry)} unpacks to more than {layout.HIGHEST_RATIO} times its size.")
        if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadBundle(f"{_name(entry)} is encrypted, or packed by another method than Deflate.")


def _check_names(entries: list[zipfile.ZipInfo]) -> None:
    seen = set()
    for entry in entries:
        name = entry.orig_filename
        if name not in _OWN_FILES and not _EVIDENCE.fullmatch(name):
            raise BadBundle(f"It holds {_name(entry)}, which is no part of a bundle.")
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
            raise BadBundle(f"{_name(entry)} is not a plain file.")
        if name in seen:
            raise BadBundle(f"It holds {_name(entry)} twice.")
        seen.add(name)


def _hashes_in(content: bytes) -> dict[str, str]:
    manifest = parse_json(content, layout.MANIFEST)
    if not isinstance(manifest, dict) or manifest.get("format") != layout.FORMAT:
        raise BadBundle(f"Its {layout.MANIFEST} is not that of an evidence bundle.")
    if (version := manifest.get("format_version")) not in (layout.WHOLE_VERSION, layout.EXCERPTS_VERSION):
        shown, newest = one_line(str(version), 20), layout.EXCERPTS_VERSION
        raise BadBundle(f"Its format version is {shown}, and this Citewell reads up to {newest}; upgrade it.")
    if not isinstance(hashes := manifest.get("sha256"), dict):
        raise BadBundle(f"Its {layout.MANIFEST} lists no hashes.")
    return hashes


def _name(entry: zipfile.ZipInfo) -> str:
    return f"'{one_line(entry.orig_filename, 100)}'"
