"""How older search tables become those of tables.py. A released migration never changes."""

from typing import TYPE_CHECKING

import sqlalchemy as sql

from citewell._server.migrating import Migration

if TYPE_CHECKING:
    from alembic.operations import Operations


def _to_format_2(change: "Operations") -> None:
    change.add_column("search_sources", sql.Column("cuts", sql.LargeBinary))


MIGRATIONS: list[Migration] = [_to_format_2]
