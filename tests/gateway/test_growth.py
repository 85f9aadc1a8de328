"""No statement does more work because more runs are stored. Work is counted by the databases, not timed."""

import time
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.settings import Settings
from citewell.gateway.runtime.store import tables
from citewell.gateway.runtime.store.owners import Owners
from citewell.gateway.runtime.store.store import Store
from tests.gateway.helpers import QUESTION, gateway_in_process, start_run

STORED = 5000


def fill(database):
    """Ended runs of the callers' own tenant: most succeeded, a few are refinements."""
    runs, events, reports, now = [], [], [], time.time_ns() // 1000
    for number in range(STORED):
        state = pb.RUN_STATE_SUCCEEDED if number % 20 else pb.RUN_STATE_FAILED
        run, own = pb.ResearchRun(id=f"old-{number}", state=state), {"run_id": f"old-{number}", "tenant": "default"}
        runs.append(
            {"id": run.id, "tenant": "default", "request_hash": "", "conversation_id": f"talk-{number}" * (number % 2)}
            | {"create_time_us": now - number, "state": state, "last_sequence": 1, "version": 1}
            | {"run": run.SerializeToString(), "parent_id": None if number % 50 else "old-1"}
        )
        events.append(own | {"sequence": 1, "key": "finished", "event": b""})
        reports.append(own | {"version": 1, "report": b""})
    with database.writing() as connection:
        for table, rows in ((tables.runs, runs), (tables.events, events), (tables.reports, reports)):
            connection.execute(table.insert(), rows)
        if database.is_postgresql:
            connection.exec_driver_sql("ANALYZE")


@contextmanager
def statements_sent():
    sent = []

    def note(_connection, _cursor, statement, values, _context, many):
        is_query = statement.startswith(("SELECT", "UPDATE", "DELETE")) and "gateway_" in statement
        if is_query and not many and (statement, values) not in sent:
            sent.append((statement, values))

    sql.event.listen(sql.Engine, "before_cursor_execute", note)
    try:
        yield sent
    finally:
        sql.event.remove(sql.Engine, "before_cursor_execute", note)


def work_of(database, statement, values):
    """Rows that PostgreSQL looks at, or instructions that SQLite runs. A scan takes at least one for each run."""
    with database.engine.connect() as connection:
        if database.is_postgresql:
            return rows_seen(
                connection.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", values).scalar()[0]["Plan"]
            )
        instructions, driver = [], connection.connection.driver_connection
        driver.execute("BEGIN")
        driver.set_progress_handler(lambda: instructions.append(None), 1)
        driver.execute(statement, values).fetchall()
        driver.set_progress_handler(None, 1)
        return len(instructions)


def rows_seen(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return max([own, *map(rows_seen, plan.get("Plans", ()))])


async def use_everything(gateway):
    stub = gateway.stub
    first = (await gateway.ask(QUESTION, conversation_id="new", request_id="once")).run
    await gateway.ask("And at night?", conversation_id="new", follow_up=True)
    async for _ in stub.Refine(pb.RefineRequest(run_id=first.id, action=pb.REFINE_ACTION_FINISH)):
        pass
    await stub.GetReport(pb.GetReportRequest(run_id=first.id))
    await stub.GetRound(pb.GetRoundRequest(run_id=first.id, round=1))
    await stub.Cancel(pb.CancelRequest(run_id=await start_run(gateway)))
    for conversation in ("", "new", "talk-4999"):
        for state in (pb.RUN_STATE_UNSPECIFIED, pb.RUN_STATE_SUCCEEDED, pb.RUN_STATE_FAILED, pb.RUN_STATE_WAITING):
            for refinements in (False, True):
                listing = pb.ListRunsRequest(
                    page_size=2, conversation_id=conversation, state=state, include_refinements=refinements
                )
                listing.page_token = (await stub.ListRuns(listing)).next_page_token
                await stub.ListRuns(listing)
    await stub.DeleteRun(pb.DeleteRunRequest(run_id=first.id))


@pytest.mark.parametrize("database_url", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)], indirect=True)
@pytest.mark.slow
async def test_no_statement_reads_all_runs(database_url, services, monkeypatch):
    monkeypatch.setenv("CITEWELL_RETENTION_DAYS", "30")
    store = Store(Settings.load())
    with closing(store.database) as database:
        fill(database)
        with statements_sent() as sent:
            async with gateway_in_process() as gateway:
                await use_everything(gateway)
            Owners(store).count_by_state()
            await Owners(store).queue_lengths()
        assert len(sent) > 50
        assert work_of(database, "SELECT id FROM gateway_runs WHERE version = 0", ()) >= STORED
        assert {statement for statement, values in sent if work_of(database, statement, values) > STORED / 2} == set()
