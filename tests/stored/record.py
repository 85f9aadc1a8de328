"""Records what this version stores, for later ones to open: python -m tests.stored.record NAME"""

import asyncio
import gzip
import json
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import tests.conftest  # noqa: F401  (keeps the developer's own settings out)
from citewell._cli import main as citewell
from citewell._server.auth.key_store import KeyStore
from citewell._server.settings import Settings
from tests.stored import dumps, sample
from tests.support.postgres import PostgresServer, find_programs
from tests.support.suite import suite_in_process

FIXTURES = Path(__file__).with_name("fixtures")


async def record(path: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["CITEWELL_HOME"] = home
        # The run that is left waiting must still wait when the fixture is opened.
        os.environ["CITEWELL_REPLY_TIMEOUT_S"] = str(10**9)
        async with suite_in_process() as gateway:
            await sample.fill(gateway)
            calls = await sample.read_everything(gateway)
        with closing(KeyStore(Settings.load())) as keys:
            keys.create("acme", "recorded")
        citewell(["migrate"])  # Makes the tables of the owners that the sample did not use.
        content = json.dumps({"scripts": dumps.dump(), "calls": calls}, ensure_ascii=False)
    with path.open("xb") as file:
        file.write(gzip.compress(content.encode(), mtime=0))


def main(name: str) -> None:
    asyncio.run(record(FIXTURES / f"{name}.sqlite.json.gz"))
    server = PostgresServer(find_programs())
    try:
        os.environ["CITEWELL_DATABASE_URL"] = server.create_database()
        asyncio.run(record(FIXTURES / f"{name}.postgresql.json.gz"))
    finally:
        server.destroy()


if __name__ == "__main__":
    main(sys.argv[1])
