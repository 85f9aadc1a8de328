"""How older gateway tables become those of tables.py. A released migration never changes."""

from typing import TYPE_CHECKING

import sqlalchemy as sql

from citewell._server.migrating import Migration

if TYPE_CHECKING:
    from alembic.operations import Operations


def _to_format_3(change: "Operations") -> None:
    """Turns in the queue, the usage of runs under way, and stored templates."""
    change.add_column("gateway_runs", sql.Column("turn", sql.Integer))
    change.create_table(
        "gateway_usage",
        sql.Column("run_id", sql.Text, sql.ForeignKey("gateway_runs.id", ondelete="CASCADE"), primary_key=True),
        sql.Column("tenant", sql.Text, nullable=False),
        sql.Column("step", sql.Text, primary_key=True),
        sql.Column("usage", sql.LargeBinary, nullable=False),
    )
    change.create_table(
        "gateway_templates",
        sql.Column("tenant", sql.Text, primary_key=True),
        sql.Column("space", sql.Text, primary_key=True),
        sql.Column("id", sql.Integer, primary_key=True, autoincrement=False),
        sql.Column("name", sql.Text, nullable=False),
        sql.Column("description", sql.Text, nullable=False),
        sql.Column("content", sql.Text, nullable=False),
        sql.Column("create_time_us", sql.BigInteger, nullable=False),
    )


MIGRATIONS: list[Migration | None] = [None, _to_format_3]
