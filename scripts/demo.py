"""Researches a question in the Python documentation on this machine. Other arguments go to `citewell ask`."""

import argparse
import os
import shutil
import sys
import sysconfig
from pathlib import Path

from docstrings import render_library

ROOT = Path(__file__).resolve().parent.parent
QUESTION = "What are the best practices for Python asyncio?"


def installed_manual() -> Path | None:
    """The HTML manual of Debian's python3.x-doc: this Python's if it is there, else the newest."""
    folders = {
        int(minor): index.parent
        for index in Path("/usr/share/doc").glob("python3.*/html/index.html")
        if (minor := index.parts[-3].removeprefix("python3.")).isdigit()
    }
    return folders.get(sys.version_info.minor) or folders.get(max(folders, default=0))


def rendered_docstrings(state: Path) -> Path:
    folder = state / f"python{sysconfig.get_python_version()}-docstrings"
    if not folder.exists():
        # An interrupted rendering must not pass for a whole one next time.
        draft = state / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        render_library(Path(sysconfig.get_path("stdlib")), draft)
        draft.rename(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--state", type=Path, default=ROOT / ".demo", help="folder for the index and the runs")
    parser.add_argument("--docstrings", action="store_true", help="use the docstrings even if there is a manual")
    arguments, for_ask = parser.parse_known_args()
    docs = (not arguments.docstrings and installed_manual()) or rendered_docstrings(arguments.state)
    question = os.environ.get("QUESTION") or QUESTION
    print(f"Researching in {docs}", file=sys.stderr, flush=True)

    # The demo must not write to a database or a server that is set up for real work.
    environment = os.environ | {"CITEWELL_HOME": str(arguments.state / "home"), "CITEWELL_SEARCH_PROVIDERS": "none"}
    for name in ("CITEWELL_DATABASE_URL", "CITEWELL_SERVER"):
        environment.pop(name, None)
    command = [sys.executable, "-m", "citewell", "ask", "--docs", str(docs), "--no-web", *for_ask, "--", question]
    os.execve(sys.executable, command, environment)


if __name__ == "__main__":
    main()
