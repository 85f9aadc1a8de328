"""How older gateway tables become those of tables.py. A released migration never changes."""

from typing import TYPE_CHECKING

import sqlalchemy as sql

from citewell._server.migrating import Migration

if TYPE_CHECKING:
    from alembic.operations import Operations


def _to_format_2(change: "Operations") -> None:
    """Pauses, refinements, claims and deletion."""
    change.add_column("gateway_runs", sql.Column("claims", sql.Integer, nullable=False, server_default="0"))
    change.add_column("gateway_runs", sql.Column("parent_id", sql.Text))
    change.add_column("gateway_runs", sql.Column("expire_time_us", sql.BigInteger))
    change.create_index("gateway_runs_by_parent", "gateway_runs", ["parent_id"])
    change.create_index("gateway_runs_by_expiry", "gateway_runs", ["expire_time_us"])
    change.create_index("gateway_runs_by_age", "gateway_runs", ["create_time_us"])
    change.create_index("gateway_runs_of_all_tenants_by_state", "gateway_runs", ["state"])
    change.add_column("gateway_reports", sql.Column("made_by", sql.Text))
    change.add_column("gateway_reports", sql.Column("origin", sql.LargeBinary))
    change.create_index("gateway_reports_by_maker", "gateway_reports", ["made_by"])
    change.create_table(
        "gateway_deletions",
        sql.Column("run_id", sql.Text, primary_key=True),
        sql.Column("tenant", sql.Text, nullable=False),
        sql.Column("deleted_with", sql.Text, nullable=False),
    )


def _to_format_3(change: "Operations") -> None:
    """Stored templates."""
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


MIGRATIONS: list[Migration] = [_to_format_2, _to_format_3]
