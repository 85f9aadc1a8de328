"""The format version of each owner's tables, and the way up from an older one."""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sql

from citewell.errors import FailedPrecondition

if TYPE_CHECKING:
    from alembic.operations import Operations

logger = logging.getLogger(__name__)

# Takes tables from one format to the next. It may only add, because older replicas serve on during a rolling upgrade.
Migration = Callable[["Operations"], None]

formats = sql.Table(
    "citewell_formats",
    sql.MetaData(),
    sql.Column("owner", sql.Text, primary_key=True),
    sql.Column("version", sql.Integer, nullable=False),
)


def bring_up_to_date(
    connection: sql.Connection, owner: str, tables: sql.MetaData, migrations: Sequence[Migration | None]
) -> None:
    """Makes or migrates an owner's tables, all or nothing.

    The first migration leads from format 1 to 2. None stands for one from a format that was never released.
    """
    current = len(migrations) + 1
    formats.create(connection, checkfirst=True)
    stored = connection.scalar(sql.select(formats.c.version).filter_by(owner=owner))
    if stored is None:
        tables.create_all(connection)
        connection.execute(formats.insert().values(owner=owner, version=current))
    elif stored > current:
        raise FailedPrecondition(
            f"The {owner} data has format {stored}, from a newer Citewell; this one reads up to format {current}."
            " Upgrade Citewell, or restore a backup. Nothing was changed.",
            reason="FORMAT_UNKNOWN",
        )
    elif None in migrations[stored - 1 :]:
        raise FailedPrecondition(
            f"The {owner} data has format {stored}, which no release of Citewell wrote. Nothing was changed.",
            reason="FORMAT_UNKNOWN",
        )
    elif stored < current:
        from alembic.migration import MigrationContext
        from alembic.operations import Operations

        logger.info("Migrating the %s data from format %d to %d", owner, stored, current)
        for migrate in filter(None, migrations[stored - 1 :]):
            migrate(Operations(MigrationContext.configure(connection)))
        connection.execute(formats.update().filter_by(owner=owner).values(version=current))
