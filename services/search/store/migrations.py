"""How older search tables become those of tables.py. A released migration never changes."""

from citewell._server.migrating import Migration

MIGRATIONS: list[Migration | None] = [None]
