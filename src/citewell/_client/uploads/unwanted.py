"""Which settings and code in a folder are not sent: keys, lock files, build output, and what Git ignores.

The web page has the same patterns, in lib/wanted.js.
"""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from pathspec import GitIgnoreSpec

from citewell._server.file_formats import MAX_FILE_BYTES, format_of

BUILT = r"/(build|_build|_site|dist|out|target|obj|vendor|coverage|assets|static|[^/]*_files)/|[.-](min|bundle)\.\w+$"
LOCK_FILE = r"[./_-](lock|shrinkwrap)\.(json|ya?ml)$"
SECRET_NAME = r"(secret|credential|passw|token|service.?account|[/._-]keys?[/._-]).*\.(json|ya?ml|xml|toml)$"
_KEY = r"(passw(or)?d|pwd|secret|token|(api|access|private|account|client)[_-]?key(-data)?|secret[_-]?key)"
SECRET_TEXT = (
    r"PRIVATE KEY-----|://[^\s/:@]{1,99}:[^\s/@$<{]{1,99}@"
    rf"""|{_KEY}(["']? ?(=>|:=|[:=]|value=) ?["'][^\s"'$<{{]{{4,}}["']|=[\w+/=!@#%-]{{6,}}(\r?\n|$|[;"']))"""
)
# In code, a word without quotation marks would be the name of a type.
SECRET_SETTING = rf"\bkind: Secret\b|{_KEY}(: |>)[^\s$<{{]{{6,}}( *\r?\n|$|</| +#)"


class Unwanted:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._ignored: dict[Path, GitIgnoreSpec] = {}
        self._top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)

    def reason(self, location: Path) -> str:
        """Empty for a file that is to be sent, as every document is."""
        if format_of(location.name) not in ("json", "yaml", "xml", "code"):
            return ""
        matches = partial(re.search, string=f"/{location.relative_to(self._root).as_posix()}", flags=re.IGNORECASE)
        if matches(BUILT) or matches(LOCK_FILE):
            return "generated"
        if self._is_ignored(location):
            return "ignored by Git"
        return "may hold a key or password" if matches(SECRET_NAME) or _holds_a_secret(location) else ""

    def _is_ignored(self, location: Path) -> bool:
        for folder in location.parents[: len(location.parts) - len(self._top.parts)]:
            if folder not in self._ignored:
                self._ignored[folder] = _ignored_in(folder)
            # Whoever names a folder that is ignored as a whole wants what is in it.
            if folder in self._root.parents and self._ignored[folder].match_file(f"{self._root.relative_to(folder)}/"):
                continue
            if (verdict := self._ignored[folder].check_file(location.relative_to(folder)).include) is not None:
                return verdict
        return False


def _ignored_in(folder: Path) -> GitIgnoreSpec:
    lines = []
    with suppress(OSError):
        if (file := folder / ".gitignore").is_file():
            for line in file.read_text("utf-8-sig", "replace").splitlines():
                with suppress(ValueError):  # Git too passes over a line that is no pattern.
                    GitIgnoreSpec.from_lines([line])
                    lines.append(line)
    return GitIgnoreSpec.from_lines(lines)


def _holds_a_secret(location: Path) -> bool:
    # A file that cannot be opened, or is too large, is not sent either, and is named for that.
    with suppress(OSError):
        if location.stat().st_size <= MAX_FILE_BYTES:
            pattern = SECRET_TEXT if format_of(location.name) == "code" else f"{SECRET_TEXT}|{SECRET_SETTING}"
            return bool(re.search(pattern.encode(), location.read_bytes().replace(b"\0", b""), re.IGNORECASE))
    return False
