"""The queue: bounded, and fair between tenants. And watchers who do not read."""

import asyncio
import itertools
from collections import Counter
from contextlib import asynccontextmanager, closing

import grpc
import pytest
import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.auth.client import Remote
from citewell._server.auth.keys import hash_of
from citewell._server.rpc.calls import acting_for
from citewell._server.settings import Settings
from citewell.errors import from_rpc_error
from citewell.gateway.runtime import events
from citewell.gateway.runtime.store.entries import Entry
from citewell.gateway.runtime.store.owners import Owners
from citewell.gateway.runtime.store.store import Store
from citewell.gateway.runtime.store.tables import runs
from tests.gateway.helpers import QUESTION, assert_whole_stream, eventually, gateway_in_process, start_run
from tests.support.suite import Gateway, Server, gateway_at

TENANTS = ("big", "small")


@asynccontextmanager
async def two_tenants():
    hashes = ",".join(f"{tenant}:{hash_of(f'key-of-{tenant}')}" for tenant in TENANTS)
    async with gateway_in_process(api_key_hashes=hashes) as gateway:
        first, second = (Remote.parse(gateway.address, api_key=f"key-of-{tenant}").channel() for tenant in TENANTS)
        async with first, second:
            yield Gateway(gateway.address, first), Gateway(gateway.address, second)


async def refusal(gateway):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await start_run(gateway)
    error = from_rpc_error(raised.value)
    assert error.code == grpc.StatusCode.RESOURCE_EXHAUSTED and 3 <= error.retry_after <= 8
    return error.reason


@pytest.mark.slow
async def test_a_full_queue_refuses_with_a_delay_and_tenants_take_turns(database_url, services, monkeypatch):
    for name, value in {"MAX_RUNS": "1", "MAX_QUEUED_RUNS": "4", "MAX_QUEUED_RUNS_PER_TENANT": "3"}.items():
        monkeypatch.setenv(f"CITEWELL_{name}", value)
    hold = services.hold("plan")
    async with two_tenants() as (big, small):
        await start_run(big, "Big 0?")
        await hold.reached.wait()
        queued = [await start_run(big, f"Big {number}?", request_id=str(number)) for number in (1, 2, 3)]
        assert await refusal(big) == "TENANT_QUEUE_FULL"
        await start_run(small, "Small 1?")
        assert await refusal(small) == "QUEUE_FULL"
        assert await start_run(big, "Big 1?", request_id="1") == queued[0]
        assert (await big.get(queued[0])).state == pb.RUN_STATE_QUEUED
        await big.stub.Cancel(pb.CancelRequest(run_id=queued[1]))
        last = await start_run(big, "Big 4?")
        hold.released.set()
        assert_whole_stream(await big.watch(last))
    begun = [request.question for request in services.requests["plan"]]
    assert begun == ["Big 0?", "Small 1?", "Big 1?", "Big 3?", "Big 4?"]


async def test_a_burst_does_not_pass_the_bound(services, monkeypatch):
    monkeypatch.setenv("CITEWELL_MAX_RUNS", "1")
    monkeypatch.setenv("CITEWELL_MAX_QUEUED_RUNS", "3")
    hold = services.hold("plan")
    async with gateway_in_process() as gateway:
        await start_run(gateway)
        await hold.reached.wait()
        outcomes = await asyncio.gather(*(start_run(gateway) for _ in range(12)), return_exceptions=True)
        assert Counter(map(type, outcomes)) == {str: 3, grpc.aio.AioRpcError: 9}
        hold.released.set()


async def test_tenants_take_turns_and_none_can_starve_another():
    """A tenant that asks again whenever its one run begins gets every second slot, as does one with a backlog."""
    store, numbers = Store(Settings.load()), itertools.count()

    async def queue(tenant):
        run = pb.ResearchRun(id=str(next(numbers)), state=pb.RUN_STATE_QUEUED)
        run.create_time.GetCurrentTime()
        with acting_for(tenant):
            await store.create(run, "", "any", Entry())

    with closing(store.database):
        for tenant in ["backlog"] * 20:
            await queue(tenant)
        served, first = [], sql.select(runs.c.id, runs.c.tenant).filter_by(state=pb.RUN_STATE_QUEUED)
        for slot in range(16):
            run_id, tenant = (await store.rows(first.order_by(runs.c.turn, runs.c.create_time_us)))[0]
            served.append((tenant, int(run_id)))
            with acting_for(tenant):
                await Owners(store).claim(run_id, 0, "any")
                if slot == 5 or tenant == "eager":
                    await queue("eager")
                await store.add(run_id, Entry([events.cancelled()]))
    assert [tenant for tenant, _ in served] == ["backlog"] * 6 + ["eager", "backlog"] * 5
    assert [number for tenant, number in served if tenant == "backlog"] == list(range(11))


@pytest.mark.slow
async def test_a_watcher_who_does_not_read_holds_nobody_up(services):
    """The events are larger than the window of the slow one's connection, so the gateway's writes to it do block."""
    services.warnings = [pb.Warning(reason="LONG", message=str(n), subject="x" * 10_000) for n in range(50)]
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    async with gateway_in_process() as gateway, grpc.aio.insecure_channel(gateway.address, small_window) as channel:
        slow = pb.ResearchServiceStub(channel).Run(pb.RunRequest(question=QUESTION))
        seen = [(await slow.read()).event]
        assert_whole_stream(result := await gateway.watch(seen[0].run_id))
        while (response := await slow.read()) is not grpc.aio.EOF:
            seen.append(response.event)
    assert seen == result.events


@pytest.mark.slow
async def test_no_run_begins_until_a_burst_has_been_accepted(gateway, services):
    hold = services.hold("scope")
    burst = [asyncio.create_task(start_run(gateway)) for _ in range(10)]
    await eventually(lambda: services.calls["scope"] == 10)
    del services._holds["scope"]
    passing = await start_run(gateway)
    await asyncio.sleep(0.6)
    assert (await gateway.get(passing)).state == pb.RUN_STATE_QUEUED and not services.calls["plan"]
    hold.released.set()
    await asyncio.gather(*burst)
    assert_whole_stream(await gateway.watch(passing))


@pytest.mark.slow
@pytest.mark.parametrize("end", ["kill", "stop"])
async def test_a_run_that_was_dequeued_but_not_begun_outlives_its_gateway(services, end):
    """A burst keeps it in that state."""
    services.hold("scope")
    store, taken = Store(Settings.load()), sql.text("SELECT 1 FROM workflow_status WHERE status = 'PENDING'")
    with closing(store.database), Server("gateway", CITEWELL_STOP_GRACE_S="1") as server:
        async with gateway_at(await server.started()) as gateway:
            burst = asyncio.gather(*(start_run(gateway) for _ in range(10)), return_exceptions=True)
            await eventually(lambda: services.calls["scope"] == 10)
            del services._holds["scope"]
            run_id = await start_run(gateway)
            while not await store.rows(taken):
                await asyncio.sleep(0.02)
            await asyncio.to_thread(getattr(server, end))
            await burst
    assert not services.calls["plan"]
    async with gateway_in_process() as gateway:
        assert_whole_stream(await gateway.watch(run_id))


@pytest.mark.slow
async def test_calls_that_a_busy_gateway_has_not_picked_up_are_not_cancelled(services):
    """By default gRPC cancels those that have waited for 30 s, and some of any more than 1,000."""
    limits = {"CITEWELL_MAX_RUNS": "1", "CITEWELL_MAX_QUEUED_RUNS": "5"}
    services.hold("plan")
    with Server("gateway", **limits) as server:
        async with gateway_at(await server.started()) as gateway:
            outcomes = await asyncio.gather(*(start_run(gateway) for _ in range(3500)), return_exceptions=True)
    refusals = [from_rpc_error(each) for each in outcomes if not isinstance(each, str)]
    assert 5 <= len(outcomes) - len(refusals) <= 6
    assert {(error.reason, bool(error.retry_after)) for error in refusals} == {("QUEUE_FULL", True)}
