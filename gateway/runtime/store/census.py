"""How many runs are in each state, for the metrics."""

import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.database import Database
from citewell._server.telemetry.metrics import Labels
from citewell._server.telemetry.operations import state_label

from .tables import runs

_UNENDED = (pb.RUN_STATE_QUEUED, pb.RUN_STATE_RUNNING, pb.RUN_STATE_WAITING)
_COUNTS = sql.select(runs.c.state, sql.func.count()).where(runs.c.state.in_(_UNENDED)).group_by(runs.c.state)


def count_runs(database: Database) -> dict[Labels, float]:
    with database.reading() as connection:
        counts = {row[0]: row[1] for row in connection.execute(_COUNTS)}
    return {(state_label(state),): counts.get(state, 0) for state in _UNENDED}
