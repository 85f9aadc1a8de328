"""Files that are replaced while a server runs, as Kubernetes replaces those of a Secret."""

from collections.abc import Sequence
from pathlib import Path


class Watched:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._seen = self._marks()

    def changed(self) -> bool:
        """Whether any file differs from what it was when this was last asked."""
        before, self._seen = self._seen, self._marks()
        return before != self._seen

    def _marks(self) -> list[tuple[int, int, int] | None]:
        return [_mark(path) for path in self._paths]


def _mark(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size
