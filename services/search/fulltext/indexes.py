"""Keeps a full-text index of each knowledge base in step with the SQL tables.

An index is a local copy that can be deleted at any time. It records how far it has come in the same commit as the
passages, and catches up before it is searched. So a crash, a second process and a new replica are all the same case.
"""

import logging
import shutil
import tempfile
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import tantivy

from citewell._server.database import Database
from citewell.errors import FailedPrecondition, Unavailable

from ..store import bases, contents
from ..store.bases import Base
from ..store.contents import StoredPassage
from .checksums import is_damaged
from .schema import SCHEMA, VERSION, add_passages

logger = logging.getLogger(__name__)

_OPEN_INDEXES = 64
_WRITER_BYTES = 30_000_000
_BATCH = 1000
_LOCK_PATIENCE_S = 120.0
_BATCHES_PER_COMMIT = 100
# The number of the one entry that is no passage, but holds the index's position.
_MARKER = -1


class _Position(NamedTuple):
    revision: int = 0
    stamp: int = 0
    next_passage: int = 0

    @classmethod
    def of(cls, base: Base) -> "_Position":
        return cls(base.revision, base.stamp, base.next_passage)


class TextIndexes:
    """Its methods block."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder
        self._open: OrderedDict[int, _Index] = OrderedDict()
        self._lock = threading.Lock()

    def searcher(self, base: Base) -> tantivy.Searcher:
        """A view of the base that is at least as new as the row."""
        with self._lock:
            index = self._open.pop(base.id, None) or _Index(self._database, self._path(base.id))
            self._open[base.id] = index
            if len(self._open) > _OPEN_INDEXES:
                self._open.popitem(last=False)
        return index.searcher(base)

    def sweep(self) -> None:
        """Deletes the indexes of bases that are gone, which another replica may have deleted."""
        present = set(self._folder.glob("base-*"))
        with self._database.reading() as connection:
            ids = set(bases.all_ids(connection))
        with self._lock:
            for base_id in self._open.keys() - ids:
                del self._open[base_id]
        for path in present - {self._path(base_id) for base_id in ids}:
            shutil.rmtree(path, ignore_errors=True)

    def _path(self, base_id: int) -> Path:
        return self._folder / f"base-{base_id}-v{VERSION}"


class _Index:
    def __init__(self, database: Database, path: Path) -> None:
        self._database, self._path = database, path
        self._lock = threading.Lock()
        self._latest: tuple[_Position, tantivy.Searcher] | None = None

    def searcher(self, base: Base) -> tantivy.Searcher:
        if (latest := self._latest) and latest[0] == _Position.of(base):
            return latest[1]
        with self._lock:
            try:
                # Damage that tantivy does not stumble over would give wrong results.
                if self._latest is None and is_damaged(self._path):
                    raise ValueError("its files do not match their checksums")
                self._latest = self._catch_up(base)
            except BaseException as error:
                if not _is_index_fault(error):
                    raise
                logger.warning("Building the index of %s anew: %s", base.name, error)
                self._latest = self._rebuild(base)
            return self._latest[1]

    def _rebuild(self, base: Base) -> tuple[_Position, tantivy.Searcher]:
        shutil.rmtree(self._path, ignore_errors=True)
        try:
            return self._catch_up(base)
        except BaseException as error:
            if not _is_index_fault(error):
                raise
            logger.error("Cannot write the index in %s: %s", self._path, error)
            raise FailedPrecondition(
                f"The index of '{base.name}' cannot be written; is CITEWELL_HOME full or read-only?",
                reason="INDEX_UNUSABLE",
            ) from None

    def _catch_up(self, base: Base) -> tuple[_Position, tantivy.Searcher]:
        index = _open_folder(self._path)
        if _read(index)[0] != _Position.of(base):
            with _writing(index) as writer:
                self._replay(base, _read(index)[0], writer)
        return _read(index)

    def _replay(self, base: Base, position: _Position, writer: tantivy.IndexWriter) -> None:
        with self._database.reading() as connection:
            base = bases.current(connection, base)
            removed = bases.removed_since(connection, base, position.revision, position.stamp)
        if position == _Position.of(base):
            return
        if removed is None:
            writer.delete_all_documents()
            position = _Position()
        for numbers in removed or ():
            writer.delete_documents_by_query(
                tantivy.Query.range_query(SCHEMA, "number", tantivy.FieldType.Integer, numbers[0], numbers[-1])
            )
        for count, batch in enumerate(self._batches(base, position.next_passage), 1):
            add_passages(writer, batch)
            if count % _BATCHES_PER_COMMIT == 0:
                _commit(writer, _Position(base.revision, base.stamp, batch[-1].number + 1))
        _commit(writer, _Position.of(base))

    def _batches(self, base: Base, start: int) -> Iterator[list[StoredPassage]]:
        while True:
            with self._database.reading() as connection:
                batch = contents.passages_from(connection, base, start, _BATCH)
            if not batch:
                return
            yield batch
            start = batch[-1].number + 1


def _is_index_fault(error: BaseException) -> bool:
    # A damaged file can make tantivy panic. That error's class is no Exception, and cannot be imported.
    return isinstance(error, ValueError | OSError) or type(error).__name__ == "PanicException"


def _open_folder(path: Path) -> tantivy.Index:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Made aside and then renamed, so that another process never finds half an index.
        with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as draft:
            tantivy.Index(SCHEMA, draft)
            with suppress(OSError):
                Path(draft).rename(path)
    index = tantivy.Index.open(str(path))
    index.config_reader("manual")
    return index


@contextmanager
def _writing(index: tantivy.Index) -> Iterator[tantivy.IndexWriter]:
    """Waits for any other process's writer. The system frees that lock if the process dies."""
    deadline = time.monotonic() + _LOCK_PATIENCE_S
    while True:
        try:
            writer = index.writer(_WRITER_BYTES, 1)
            break
        except ValueError as error:
            if "LockBusy" not in str(error):
                raise
            if time.monotonic() > deadline:
                message = "Another process has been writing a full-text index for too long. Try again, or end it."
                raise Unavailable(message, reason="INDEX_BUSY") from None
            time.sleep(0.02)
    try:
        yield writer
    finally:
        writer.wait_merging_threads()


def _read(index: tantivy.Index) -> tuple[_Position, tantivy.Searcher]:
    index.reload()
    searcher = index.searcher()
    hits = searcher.search(tantivy.Query.term_query(SCHEMA, "number", _MARKER), 1).hits
    return _Position(*map(int, searcher.doc(hits[0][1])["position"][0].split() if hits else ())), searcher


def _commit(writer: tantivy.IndexWriter, position: _Position) -> None:
    writer.delete_documents_by_query(tantivy.Query.term_query(SCHEMA, "number", _MARKER))
    marker = tantivy.Document()
    marker.add_integer("number", _MARKER)
    marker.add_text("position", " ".join(map(str, position)))
    writer.add_document(marker)
    writer.commit()


def index_in_memory(passages: Iterable[StoredPassage]) -> tantivy.Searcher:
    index = tantivy.Index(SCHEMA)
    index.config_reader("manual")
    with _writing(index) as writer:
        add_passages(writer, passages)
        writer.commit()
    index.reload()
    return index.searcher()
