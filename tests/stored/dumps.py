"""A whole installation's data as SQL text, and back, with each database's own tools."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing

from citewell._server.settings import Settings
from tests.support.postgres import find_programs

# What a recent pg_dump writes and an older psql or server does not know. None of it bears on the data.
_TOO_NEW = re.compile(r"(?m)^(?:\\(?:un)?restrict \w+|SET transaction_timeout = 0;)$")


def postgres_tool(name, *words, stdin=None) -> str:
    done = subprocess.run([find_programs() / name, *words], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def dump() -> dict[str, str]:
    """By file name; PostgreSQL has one, with an empty name."""
    if url := os.environ.get("CITEWELL_DATABASE_URL"):
        return {"": postgres_tool("pg_dump", "--no-owner", url)}
    scripts = {}
    for path in sorted(Settings.load().home.glob("*.db")):
        with closing(sqlite3.connect(path)) as connection:
            scripts[path.name] = "\n".join(connection.iterdump())
    return scripts


def load(scripts: dict[str, str]) -> None:
    if url := os.environ.get("CITEWELL_DATABASE_URL"):
        postgres_tool("psql", "--set", "ON_ERROR_STOP=1", url, stdin=_TOO_NEW.sub("", scripts[""]))
        return
    home = Settings.load().home
    home.mkdir(parents=True)
    for name, script in scripts.items():
        with closing(sqlite3.connect(home / name)) as connection:
            connection.executescript(script)
