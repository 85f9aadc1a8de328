"""How older gateway tables become those of tables.py. A released migration never changes."""

from citewell.migrating import Migration

MIGRATIONS: list[Migration] = []
