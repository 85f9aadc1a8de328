"""Finds the documents in a folder, and reads their bytes without trusting the folder to hold still."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from citewell.errors import InvalidArgument
from citewell.files.formats import MAX_FILE_BYTES, SAVE_AS, SUFFIXES, is_readable

_SKIPPED_FOLDERS = {"node_modules", "bower_components", "site-packages", "__pycache__", "__macosx", "$recycle.bin"}
# A folder that holds one of these is a virtual environment or a cache.
_SKIPPED_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_SPHINX_MARKERS = {"searchindex.js", "objects.inv"}
_SPHINX_COPIES = re.compile(r"_(sources|static|images|modules)|(genindex(-.+)?|\w+-modindex|search)(\.html)?")


@dataclass(frozen=True)
class LocalFile:
    location: Path
    # Below the folder that was named, with "/" between the parts.
    path: str
    # Why it cannot be read, where that is known without opening it.
    problem: str = ""

    @property
    def uri(self) -> str:
        return self.location.as_uri()

    def read(self) -> bytes:
        """Raises OSError, whose `strerror` is the cause."""
        if self.problem:
            raise OSError(0, self.problem)
        # Without O_NONBLOCK, a file that has become a FIFO would block for ever.
        flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(self.location, flags), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise OSError(0, "it is not a regular file")
            if status.st_size > MAX_FILE_BYTES:
                raise OSError(0, f"the file is too large: it is over the limit of {MAX_FILE_BYTES // 2**20} MB")
            return file.read()


def resolved(path: Path) -> Path:
    """Raises InvalidArgument unless it is a file or a folder."""
    try:
        path = Path(os.path.realpath(path.expanduser(), strict=True))
        usable = path.is_dir() or path.is_file()
    except FileNotFoundError:
        raise InvalidArgument(f"There is no file or folder {shown(path)}.", reason="PATH_NOT_FOUND") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidArgument(f"Cannot read {shown(path)}: {getattr(error, 'strerror', error)}.") from None
    if not usable:
        raise InvalidArgument(f"{shown(path)} is neither a file nor a folder.")
    return path


def shown(path: Path | str) -> str:
    """A name whose bytes are not UTF-8 could not be sent or printed as it is."""
    return os.fsencode(path).decode(errors="replace")


def documents_in(root: Path) -> list[LocalFile]:
    """The documents at a resolved path. Raises InvalidArgument if there is none."""
    if root.is_file():
        found = [LocalFile(root, shown(root.name), _format_problem(root))] if _is_document(root.name) else []
        lack = "is not of a kind that Citewell reads"
    else:
        found, lack = list(_Walk(root).files()), "holds no file that Citewell reads"
    if not found:
        raise InvalidArgument(f"{shown(root)} {lack}: {' '.join(sorted(SUFFIXES))}", reason="NO_DOCUMENTS")
    return found


def _is_document(name: str) -> bool:
    return is_readable(name) or Path(name).suffix.lower() in SAVE_AS


def _format_problem(location: Path) -> str:
    suffix = location.suffix.lower()
    return f"Citewell does not read {suffix} files; save it as {SAVE_AS[suffix]}" if suffix in SAVE_AS else ""


def _is_converted(location: Path) -> bool:
    """Whether a copy in a format that is read lies beside it."""
    suffix = SAVE_AS.get(location.suffix.lower())
    return suffix is not None and location.with_suffix(suffix).is_file()


class _Walk:
    """Follows links, but takes each file and folder once, and by its real name if it is reached both ways."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: set[str] = set()
        self._pending, self._links = [(root, str(root))], list[Path]()

    def files(self) -> Iterator[LocalFile]:
        while self._pending or self._links:
            location, real = self._pending.pop() if self._pending else self._follow(self._links.pop())
            if real not in self._seen:
                self._seen.add(real)
                yield from self._visit(location, real)

    def _follow(self, link: Path) -> tuple[Path, str]:
        real = Path(os.path.realpath(link))
        # A link to a folder above would pull in everything beside the one that was named.
        return link, str(self._root if real in self._root.parents else real)

    def _visit(self, location: Path, real: str) -> Iterator[LocalFile]:
        try:
            mode = location.stat().st_mode
        except OSError:
            mode = stat.S_IFREG  # Reading it will tell why.
        try:
            if stat.S_ISDIR(mode):
                self._enter(location, real)
            elif stat.S_ISREG(mode) and _is_document(location.name) and not _is_converted(location):
                yield self._file(location, _format_problem(location))
        except FileNotFoundError:
            pass
        except OSError as error:
            if location == self._root:
                raise InvalidArgument(f"Cannot read {shown(location)}: {error.strerror}.") from None
            yield self._file(location, f"the folder cannot be opened: {error.strerror}")

    def _enter(self, folder: Path, real: str) -> None:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        names = {entry.name for entry in entries}
        if folder != self._root and names & _SKIPPED_MARKERS:
            return
        is_sphinx = bool(names & _SPHINX_MARKERS)
        for entry in entries:
            # Office keeps a lock file named ~$NAME beside each open document.
            if entry.name.startswith((".", "~$")) or entry.name.lower() in _SKIPPED_FOLDERS:
                continue
            if is_sphinx and _SPHINX_COPIES.fullmatch(entry.name):
                continue
            if entry.is_symlink():
                self._links.append(folder / entry.name)
            elif entry.is_dir() or _is_document(entry.name):
                self._pending.append((folder / entry.name, f"{real.rstrip(os.sep)}{os.sep}{entry.name}"))

    def _file(self, location: Path, problem: str = "") -> LocalFile:
        return LocalFile(location, shown(location.relative_to(self._root).as_posix()), problem)
