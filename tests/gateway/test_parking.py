"""A run that waits for its caller holds nothing but its pins."""

import asyncio
from contextlib import asynccontextmanager, closing

import pytest

from citewell import v1 as pb
from citewell._server.settings import Settings
from citewell.gateway import server
from citewell.gateway.runtime.store.entries import Entry
from citewell.gateway.runtime.store.owners import Owners
from citewell.gateway.runtime.store.store import Store
from tests.gateway.helpers import assert_whole_stream, eventually, gateway_in_process, start_run


@pytest.fixture(autouse=True)
def runs_pause_once(monkeypatch):
    research = server._research

    async def pause_first(context):
        if context.run.exchanges:
            await research(context)
            return
        await context.step("ask", pb.STAGE_INTENT, lambda: asyncio.sleep(0, pb.AssessResponse()))
        context.emit(Entry([("pause/1", pb.Event(kind=pb.EVENT_KIND_WAITING, pause={"number": 1}))]))

    monkeypatch.setattr(server, "_research", pause_first)


@asynccontextmanager
async def parked_run():
    store = Store(Settings.load())
    with closing(store.database):
        async with gateway_in_process() as gateway, asyncio.timeout(60):
            run_id = await start_run(gateway)
            while await Owners(store).executors():
                await asyncio.sleep(0.01)
            assert (await gateway.get(run_id)).state == pb.RUN_STATE_WAITING
            yield store, gateway, run_id


@pytest.mark.slow
async def test_a_reply_starts_the_workflow_afresh(database_url, services):
    async with parked_run() as (store, gateway, run_id):
        assert not services.calls["release"]
        await store.amend(run_id, lambda _: Entry([("reply/1", pb.Event(kind=pb.EVENT_KIND_RESUMED))]))
        assert_whole_stream(await gateway.watch(run_id))


async def test_cancelling_a_parked_run_releases_its_pins(services):
    async with parked_run() as (_, gateway, run_id):
        await gateway.stub.Cancel(pb.CancelRequest(run_id=run_id))
        await eventually(lambda: services.calls["release"])
