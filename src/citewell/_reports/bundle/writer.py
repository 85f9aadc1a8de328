"""Writes a bundle. The same files always give the same manifest."""

import hashlib
import json
import zipfile
import zlib
from typing import IO

from citewell.errors import FailedPrecondition

from . import layout


class BundleWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._archive = zipfile.ZipFile(file, "w")
        self._hashes: dict[str, str] = {}
        self._size = 0

    def add(self, path: str, content: bytes) -> None:
        self._size += len(content)
        # The manifest is one more file.
        too_many = len(self._hashes) + 2 > layout.MOST_FILES
        if too_many or len(content) > layout.MOST_FILE_BYTES or self._size > layout.MOST_BYTES:
            raise FailedPrecondition("The report's sources are too large for a bundle.", reason="BUNDLE_TOO_LARGE")
        self._hashes[path] = hashlib.sha256(content).hexdigest()
        self._write(path, content)

    def finish(self, run_id: str, report_version: int) -> None:
        has_excerpts = any(path.startswith(layout.EXCERPTS) for path in self._hashes)
        manifest = {
            "format": layout.FORMAT,
            "format_version": layout.EXCERPTS_VERSION if has_excerpts else layout.WHOLE_VERSION,
            "run_id": run_id,
            "report_version": report_version,
            "sha256": self._hashes,
        }
        self._write(layout.MANIFEST, (json.dumps(manifest, indent=2) + "\n").encode())
        self.close()

    def close(self) -> None:
        self._archive.close()

    def _write(self, path: str, content: bytes) -> None:
        entry = zipfile.ZipInfo(path)
        entry.external_attr = 0o100644 << 16
        looks_like_a_bomb = len(content) > len(zlib.compress(content)) * layout.HIGHEST_RATIO / 2
        self._archive.writestr(entry, content, zipfile.ZIP_STORED if looks_like_a_bomb else zipfile.ZIP_DEFLATED)
