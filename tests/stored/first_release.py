"""Puts what the first release stored into the test's empty home, or its empty PostgreSQL database."""

import gzip
import json
import os
from contextlib import closing

from citewell._server.auth.key_store import KeyStore
from citewell._server.settings import Settings
from tests.stored import dumps
from tests.stored.record import FIXTURES


def load_first_release() -> str:
    """Returns an API key. One is stored, so the gateway asks for it."""
    kind = "postgresql" if os.environ.get("CITEWELL_DATABASE_URL") else "sqlite"
    dumps.load(json.loads(gzip.decompress((FIXTURES / f"format-2.{kind}.json.gz").read_bytes()))["scripts"])
    with closing(KeyStore(Settings.load())) as keys:
        return keys.create("default")
