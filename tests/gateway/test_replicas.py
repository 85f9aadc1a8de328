"""Gateways that stop, freeze or lose tsuccessor database. `make chaos` has these faults under load."""

import asyncio
import resource
import signal
import sys
from contextlib import closing

import grpc
import psycopg
import pytest

from citewell import v1 as pb
from citewell._server.settings import Settings
from citewell.errors import Unavailable, from_rpc_error
from citewell.gateway.runtime import events
from citewell.gateway.runtime.store import changes
from citewell.gateway.runtime.store.entries import Entry
from citewell.gateway.runtime.store.store import Store
from citewell.gateway.runtime.tasks import cancel_all, spawn
from tests.gateway.helpers import assert_whole_stream, eventually, gateway_in_process, start_run
from tests.gateway.test_durability import attempts, repeated, sentence_shown, step_ended, store_run_without_workflow
from tests.support.suite import Server, gateway_at

FILL_THE_DISK = """
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
CREATE TRIGGER no_room BEFORE INSERT ON gateway_events EXECUTE FUNCTION refuse();
CREATE TRIGGER no_room BEFORE INSERT ON gateway_workflows.operation_outputs EXECUTE FUNCTION refuse();
"""


@pytest.fixture
async def postgres(postgres_server, monkeypatch):
    """A connection to the database of the test's gateways."""
    monkeypatch.setenv("CITEWELL_DATABASE_URL", url := postgres_server.create_database())
    async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
        yield connection


async def until_a_row(connection, query):
    async with asyncio.timeout(30):
        while not (await connection.execute(query)).rowcount:
            await asyncio.sleep(0.02)


async def assert_refuses_new_runs(gateway):
    with pytest.raises(grpc.aio.AioRpcError, match="disk full") as raised:
        await start_run(gateway)
    assert from_rpc_error(raised.value).reason == "DATABASE_UNAVAILABLE"


async def test_changes_cross_between_gateways_without_a_poll(postgres, monkeypatch):
    monkeypatch.setattr(changes, "_POLL_S", 3600)
    writer, reader = Store(Settings.load()), Store(Settings.load())
    relays = [
        spawn(loop)
        for each in (writer, reader)
        for loop in changes.Relay(each.database, each.changes, each.refresh).loops()
    ]
    with closing(writer.database), closing(reader.database):
        run_id = await store_run_without_workflow(writer, "any")
        listening = f"SELECT FROM pg_stat_activity WHERE application_name = '{reader.database.name}'"
        await until_a_row(postgres, f"{listening} AND query ~ 'LISTEN' AND state = 'idle'")
        async with reader.following(run_id) as subscription, asyncio.timeout(30):
            written = await writer.add(run_id, Entry([events.cancelled()]))
            assert await subscription.until(lambda status: status.ended) == written
        await cancel_all(relays)


@pytest.mark.slow
async def test_a_stopping_gateway_finishes_its_steps_in_flight_and_begins_none(postgres, services):
    hold, other = services.hold("assess/q1/1"), services.hold("assess/q2/1")
    with Server("gateway", CITEWELL_STOP_GRACE_S="60") as leaving:
        async with gateway_at(await leaving.started()) as gateway:
            watch = gateway.stub.Watch(pb.WatchRequest(run_id=(run_id := await start_run(gateway))))
            await asyncio.gather(hold.reached.wait(), other.reached.wait())
            stopping = asyncio.create_task(asyncio.to_thread(leaving.stop))
            with pytest.raises(grpc.aio.AioRpcError, match="stopping"):
                _ = [response async for response in watch]
        hold.released.set()
        await until_a_row(
            postgres, "SELECT FROM gateway_workflows.operation_outputs WHERE function_name = 'q1/round-1/assess'"
        )
        other.released.set()
        assert await stopping == 0
    assert not services.calls["search/further"]
    await until_a_row(postgres, "SELECT FROM gateway_runs WHERE executor = 'nobody'")
    async with gateway_in_process() as gateway:
        assert_whole_stream(await gateway.watch(run_id))
    assert not repeated(services)


@pytest.mark.slow
async def test_a_gateway_frozen_with_a_row_locked_loses_its_run_and_wakes_harmless(postgres, services):
    first, third = services.hold("draft/s1/2"), services.hold("draft/s1/3")
    with Server("gateway", CITEWELL_LEASE_S="3") as sleeper:
        async with gateway_at(await sleeper.started()) as old:
            run_id = await start_run(old)
            before = await sentence_shown(old, run_id, "s1.1")
            await step_ended(old, run_id, "write/s2")
            await asyncio.sleep(0.2)
            async with postgres.transaction():
                await postgres.execute("SELECT FROM gateway_runs FOR UPDATE")
                first.released.set()
                await until_a_row(postgres, "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
                sleeper.process.send_signal(signal.SIGSTOP)
            async with gateway_in_process() as successor:
                await sentence_shown(successor, run_id, "s1.2")
                sleeper.process.send_signal(signal.SIGCONT)
                third.released.set()
                result = await successor.watch(run_id)
            assert (await old.watch(run_id)).events == result.events
            assert repeated(services) == {"draft/s1/2", "draft/s1/3"}
            assert_whole_stream(await old.ask("Does it take new runs?"))
    assert_whole_stream(result)
    assert result.events[: len(before)] == before
    assert attempts(result)[0] != attempts(result)[1] == attempts(result)[2]


@pytest.mark.slow
async def test_a_run_outwaits_its_patience_for_the_database_of_search(services, monkeypatch):
    monkeypatch.setenv("CITEWELL_PATIENCE_S", "0")
    # gRPC itself tries three times.
    services.errors["search/planned"] = [Unavailable("Away.", reason="DATABASE_UNAVAILABLE")] * 4
    async with gateway_in_process() as gateway:
        assert_whole_stream(await gateway.ask("Is it back?"))


@pytest.mark.slow
async def test_a_full_disk_of_postgresql_pauses_runs_and_refuses_new_ones(postgres, services):
    hold = services.hold("compose")
    async with gateway_in_process() as gateway:
        run_id = await start_run(gateway)
        await hold.reached.wait()
        await postgres.execute(FILL_THE_DISK)
        hold.released.set()
        await assert_refuses_new_runs(gateway)
        assert (await gateway.get(run_id)).state == pb.RUN_STATE_RUNNING
        await postgres.execute("DROP FUNCTION refuse CASCADE")
        assert_whole_stream(await gateway.watch(run_id))
    assert repeated(services) == {"scope"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process.")
async def test_a_home_that_takes_no_more_pauses_runs_and_refuses_new_ones(services):
    hold = services.hold("compose")
    with Server("gateway") as server:
        async with gateway_at(await server.started()) as gateway:
            run_id = await start_run(gateway)
            await hold.reached.wait()
            usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
            hold.released.set()
            await assert_refuses_new_runs(gateway)
            await eventually(lambda: "The database failed" in server.output)
            await asyncio.sleep(0.5)
            assert (await gateway.get(run_id)).state == pb.RUN_STATE_RUNNING
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
            assert_whole_stream(await gateway.watch(run_id))
    assert repeated(services) == {"scope"}
