"""Runs outlive their gateways. The scripted services stay up, so they can count what was paid for."""

import asyncio
import signal
from contextlib import closing

import grpc
import pytest

from citewell import v1 as pb
from citewell._server.rpc.calls import acting_for
from citewell._server.settings import Settings
from citewell.errors import NotFound
from citewell.gateway.api.requests import checked_run_request
from citewell.gateway.runtime import events
from citewell.gateway.runtime.store.entries import Entry
from citewell.gateway.runtime.store.owners import Owners
from citewell.gateway.runtime.store.store import Store
from citewell.gateway.runtime.store.transactions import Superseded
from tests.gateway.helpers import QUESTION, assert_whole_stream, eventually, gateway_in_process, start_run, watch_until
from tests.support.suite import Server, gateway_at


def repeated(services):
    """The steps that were done twice. Several steps search or grade alike, and some free calls are no steps."""
    twice = {
        point
        for point, count in services.calls.items()
        if count > 1 + point.startswith("search/") * (point != "search/question")
    }
    return {
        point for point in twice if point not in ("grade", "release", "plain") and not point.startswith("assess/run")
    }


async def step_ended(gateway, run_id, name):
    async with asyncio.timeout(60):
        while name not in [step.step for step in (await gateway.get(run_id)).usage.steps]:
            await asyncio.sleep(0.02)


async def sentence_shown(gateway, run_id, text):
    """The events up to the one that shows the sentence."""
    call, seen = gateway.stub.Watch(pb.WatchRequest(run_id=run_id)), []
    while not seen or text not in seen[-1].section.sentence.text:
        seen.append((await call.read()).event)
    call.cancel()
    return seen


def attempts(result):
    return [each.text.split()[-1] for each in result.run.report.sentences if each.citation_ids]


async def store_run_without_workflow(store, executor):
    run = pb.ResearchRun(id="orphan", state=pb.RUN_STATE_QUEUED)
    run.request.CopyFrom(checked_run_request(pb.RunRequest(question=QUESTION)))
    run.create_time.GetCurrentTime()
    await store.create(run, "hash", executor, Entry([events.started(QUESTION)]))
    return run.id


@pytest.mark.slow
async def test_a_survivor_takes_over_only_after_kill_9(database_url, services):
    """Killed twice: while one topic is researched and the other is written, and in the middle of a section."""
    analysis, drafting = services.hold("analyse/q1/2"), services.hold("draft/s1/3")
    with Server("gateway") as first:
        async with gateway_at(await first.started()) as gateway:
            run_id = await start_run(gateway)
            await analysis.reached.wait()
            await step_ended(gateway, run_id, "write/s2")
        with Server("gateway") as second:
            async with gateway_at(await second.started()) as gateway:
                await watch_until(gateway, run_id, "Reading (round 2")
                await asyncio.sleep(0.3)
                assert not repeated(services) and "Taking over" not in second.output
                first.kill()
                await analysis.abandoned.wait()
                analysis.released.set()
                before = await sentence_shown(gateway, run_id, "s1.2")
                await drafting.reached.wait()
    await drafting.abandoned.wait()
    drafting.released.set()
    async with gateway_in_process() as gateway:
        result = await gateway.watch(run_id)
    assert_whole_stream(result)
    assert result.events[: len(before)] == before
    assert repeated(services) == {"analyse/q1/2", "draft/s1/3"}
    first, second, third, *others = attempts(result)
    assert len(others) == 3 and first == second != third


@pytest.mark.slow
async def test_sigterm_ends_watches_and_leaves_the_run_to_be_resumed(services):
    hold = services.hold("compose")
    with Server("gateway", CITEWELL_STOP_GRACE_S="0.5") as server:
        async with gateway_at(await server.started()) as gateway:
            run_id = await start_run(gateway)
            await hold.reached.wait()
            watch = gateway.stub.Watch(pb.WatchRequest(run_id=run_id))
            await watch.read()
            assert await asyncio.to_thread(server.stop) == 0
            with pytest.raises(grpc.aio.AioRpcError) as raised:
                while await watch.read() is not grpc.aio.EOF:
                    pass
        assert raised.value.code() == grpc.StatusCode.UNAVAILABLE and "stopping" in raised.value.details()
        assert len([line for line in server.output.splitlines() if " INFO " not in line]) == 2
    hold.released.set()
    async with gateway_in_process() as gateway:
        await eventually(lambda: services.calls["release"])
        assert_whole_stream(await gateway.watch(run_id))
    assert repeated(services) == {"compose"}


@pytest.mark.slow
async def test_another_process_watches_and_cancels_a_live_run_and_a_brief_freeze_takes_nothing(database_url, services):
    plan, search = services.hold("plan"), services.hold("search/planned")
    with Server("gateway") as owner:
        async with gateway_at(await owner.started()) as first, gateway_in_process() as second:
            run_id = await start_run(first)
            await plan.reached.wait()
            watching = asyncio.create_task(second.watch(run_id))
            plan.released.set()
            await search.reached.wait()
            await watch_until(second, run_id, "Searching")
            owner.process.send_signal(signal.SIGSTOP)
            await watch_until(second, run_id, "Searching")
            await asyncio.sleep(0.3)
            owner.process.send_signal(signal.SIGCONT)
            await eventually(lambda: services.calls["search/planned"] == 2)
            await second.stub.Cancel(pb.CancelRequest(run_id=run_id))
            await search.abandoned.wait()
            assert (await watching).events == (await first.watch(run_id)).events
    assert (await watching).run.state == pb.RUN_STATE_CANCELLED and not repeated(services)


@pytest.mark.slow
async def test_a_run_waits_out_a_restart_of_postgresql(postgres_server, services, monkeypatch):
    monkeypatch.setenv("CITEWELL_DATABASE_URL", postgres_server.create_database())
    hold = services.hold("draft/s1/2")
    async with gateway_in_process() as gateway:
        run_id = await start_run(gateway)
        await sentence_shown(gateway, run_id, "s1.1")
        await asyncio.to_thread(postgres_server.stop)
        try:
            hold.released.set()
            with pytest.raises(grpc.aio.AioRpcError, match="database cannot be used"):
                await gateway.get(run_id)
        finally:
            await asyncio.to_thread(postgres_server.start)
        assert_whole_stream(await gateway.watch(run_id))
    assert not repeated(services)


@pytest.mark.slow
async def test_a_command_resumes_only_the_run_that_it_watches(services):
    hold = services.hold("plan")
    async with gateway_in_process() as gateway:
        run_id = await start_run(gateway)
        await hold.reached.wait()
    hold.released.set()
    async with gateway_in_process(resume_runs="watched") as gateway:
        await gateway.ask("Another question?")
        assert not (await gateway.get(run_id)).HasField("plan")
        assert_whole_stream(await gateway.watch(run_id))


async def test_a_run_whose_gateway_died_before_starting_its_workflow_is_run(database_url, services):
    store = Store(Settings.load())
    with closing(store.database):
        run_id = await store_run_without_workflow(store, "dead")
    async with gateway_in_process() as gateway:
        assert_whole_stream(await gateway.watch(run_id))


async def test_a_run_that_was_claimed_a_hundred_times_fails(services):
    store = Store(Settings.load())
    with closing(store.database):
        run_id = await store_run_without_workflow(store, "dead")
        await store.database.write(
            lambda connection: connection.exec_driver_sql("UPDATE gateway_runs SET claims = 100")
        )
    async with gateway_in_process() as gateway:
        assert (await gateway.watch(run_id)).run.error.reason == "RUN_NOT_RESUMABLE"
    assert not services.calls["plan"]


async def test_a_command_that_cancels_a_dead_gateways_run_releases_its_pins(services):
    store = Store(Settings.load())
    with closing(store.database):
        run_id = await store_run_without_workflow(store, "dead")
    async with gateway_in_process(resume_runs="watched") as gateway:
        await gateway.stub.Cancel(pb.CancelRequest(run_id=run_id))
        await eventually(lambda: services.calls["release"])


async def test_a_gateway_that_lost_a_run_cannot_write_to_it(database_url):
    store = Store(Settings.load())
    with closing(store.database):
        run_id = await store_run_without_workflow(store, "old")
        lost, _ = await Owners(store).claim(run_id, 0, "old")
        assert await Owners(store).claim(run_id, 0, "old")
        assert not await Owners(store).claim(run_id, 1, "the root of another reply")
        assert await Owners(store).release("old", claimed=lost) == []
        with pytest.raises(Superseded):
            await store.add(run_id, Entry([events.cancelled()]), claim=lost.claim)
        with pytest.raises(Superseded):
            await store.add_sentences(run_id, "s1", 0, [(pb.Draft(), pb.Check())], claim=lost.claim)
        assert (await store.status(run_id)).last_sequence == 1


async def test_a_tenant_sees_only_its_own_runs(database_url):
    store = Store(Settings.load())
    with closing(store.database):
        run_id = await store_run_without_workflow(store, "any")
        with acting_for("other"):
            assert await store.runs("", 0, None, 10) == await store.events(run_id, 0) == []
            for attempt in (store.run(run_id), store.status(run_id), store.add(run_id, Entry([events.cancelled()]))):
                with pytest.raises(NotFound):
                    await attempt
