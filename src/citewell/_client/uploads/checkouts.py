"""What git knows of whether two paths on this machine are one place in one repository."""

import os
import re
import subprocess
from pathlib import Path

_TIMEOUT_S = 10
_MOST_CLONES_OF_CLONES = 5
# Both https://user@host/team/name.git and user@host:team/name.
_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?P<host>[^/:]{2,})(?::\d+/|[:/])/*(?P<path>.+?)(?:\.git)?/*")


def are_one_place(first: Path, second: Path) -> bool | None:
    """None unless both are in checkouts that git can read."""
    one, other = _top(first), _top(second)
    if not (one and other):
        return None
    if first.relative_to(one) != second.relative_to(other):
        return False
    ours, theirs = _repository(one), _repository(other)
    return ours == theirs if ours and theirs else None


def was_another_place(old: Path, new: Path) -> bool:
    """Of a path that is gone: whether it was neither in the checkout of `new`, nor at its place in another one."""
    if not (top := _top(new)) or old.is_relative_to(top):
        return False
    place = new.relative_to(top).parts
    return old.parts[len(old.parts) - len(place) :] != place


def _top(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def _repository(top: Path) -> str:
    """Its origin goes before its first commit, which a shallow clone lacks and all copies of a template share."""
    for _ in range(_MOST_CLONES_OF_CLONES):
        if not (origin := _git(top, "config", "--local", "--get", "remote.origin.url")):
            return _git(top, "rev-list", "--max-parents=0", "HEAD")
        if not os.path.lexists(local := top / origin.removeprefix("file://")):
            return f"{found['host']}/{found['path']}" if (found := _REMOTE.fullmatch(origin)) else origin
        top = local
    return ""


def _git(folder: Path, *arguments: str) -> str:
    # In a hook, GIT_DIR would make every folder the same repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-C", str(folder), *arguments]
    try:
        result = subprocess.run(command, capture_output=True, check=True, env=environment, timeout=_TIMEOUT_S)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(result.stdout).strip()
