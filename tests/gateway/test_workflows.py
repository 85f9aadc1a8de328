"""Child workflows, under roots made for the purpose: what a replay, a drain and an error do to them."""

import asyncio
from collections import Counter
from contextlib import closing

import pytest
import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.rpc.calls import current_run, current_tenant
from citewell._server.settings import Settings
from citewell.errors import NotFound
from citewell.gateway import server
from citewell.gateway.runtime import events, execution, tasks
from citewell.gateway.runtime.context import gather
from citewell.gateway.runtime.store.entries import Entry
from citewell.gateway.runtime.store.store import Store
from citewell.gateway.runtime.workflows import workflow
from tests.gateway.helpers import eventually, gateway_in_process, start_run, watch_until


@pytest.fixture
def rooted_in(monkeypatch, services):
    def set_root(body):
        async def root(context):
            await body(context)
            report = pb.Report(version=1)
            context.emit(Entry([events.succeeded(report)], reports=[report]))

        monkeypatch.setattr(server, "_research", root)

    return set_root


def paid(context, name, ledger, hold=None):
    async def work():
        ledger[name] += 1
        await (hold.wait() if hold else asyncio.sleep(0))
        return pb.AnalyzeResponse(usage={"prompt_tokens": 10})

    return context.step(name, pb.STAGE_ANALYSIS, work, lambda _: [(name, events.told(pb.EVENT_KIND_THINK, name))])


@pytest.mark.parametrize("resume_runs", ["all", "watched"])
@pytest.mark.slow
async def test_a_replay_enters_only_unfinished_children_in_whatever_order(database_url, rooted_in, resume_runs):
    entered, ledger, outcomes, hold = Counter(), Counter(), [], asyncio.Event()

    @workflow
    async def child(context, question):
        entered[question.id] += 1
        assert (current_tenant(), current_run.get()) == ("default", context.run.id)
        await paid(context, f"{question.id}/1", ledger)
        if question.id == "failing":
            raise NotFound("No such thing.", reason="GONE", field="id")
        await paid(context, f"{question.id}/2", ledger, hold if question.id == "slow" else None)
        return question

    async def root(context):
        names = sorted(["quick", "failing", "slow"], reverse=hold.is_set())
        begun = {name: context.child(child, name, pb.SubQuestion(id=name)) for name in names}
        outcomes.append(await asyncio.gather(begun["quick"], begun["failing"], return_exceptions=True))
        await begun["slow"]

    rooted_in(root)
    async with gateway_in_process(resume_runs=resume_runs) as gateway:
        run_id = await start_run(gateway)
        await eventually(lambda: outcomes and ledger["slow/2"])
    hold.set()
    async with gateway_in_process(resume_runs=resume_runs) as gateway:
        result = await gateway.watch(run_id)
    assert entered == {"quick": 1, "failing": 1, "slow": 2} and ledger - Counter(set(ledger)) == {"slow/2": 1}
    for quick, error in outcomes:
        assert (quick.id, type(error), error.reason, error.field) == ("quick", NotFound, "GONE", "id")
    assert len(outcomes) == 2 and result.run.usage.total.prompt_tokens == 50
    told = sorted(event.text for event in result.of_kind(pb.EVENT_KIND_THINK))
    assert told == sorted(step.step for step in result.run.usage.steps) == sorted(ledger)


@pytest.mark.slow
async def test_a_drain_begins_no_step_in_any_child_not_even_one_that_waited_for_its_share(rooted_in):
    ledger, hold = Counter(), asyncio.Event()

    @workflow
    async def row(context, question):
        await paid(context, f"{question.id}/1", ledger, hold)
        return await paid(context, f"{question.id}/2", ledger)

    rooted_in(lambda context: gather(*(context.child(row, id_, pb.SubQuestion(id=id_)) for id_ in "abcde")))

    async with gateway_in_process() as gateway:
        # Enough for two steps at a time.
        run_id = await start_run(gateway, budget={"max_tokens": 70_000})
        await eventually(lambda: ledger.total() == 2)
        await asyncio.sleep(0.1)
        asyncio.get_running_loop().call_later(0.4, hold.set)
    assert ledger.total() == 2
    async with gateway_in_process() as gateway:
        assert (await gateway.watch(run_id)).run.state == pb.RUN_STATE_SUCCEEDED
    assert list(ledger.values()) == [1] * 10


@pytest.mark.slow
async def test_the_row_of_a_run_under_way_does_not_grow_with_its_steps(rooted_in):
    sizes, store = [], Store(Settings.load())

    async def root(context):
        for batch in range(2):
            await gather(*(paid(context, f"{batch}/{number}", Counter()) for number in range(30)))
            await context.commit(Entry())
            sizes.append((await store.rows(sql.text("SELECT length(run) FROM gateway_runs")))[0][0])
        sizes.append(len((await store.run(context.run.id, with_report=True)).usage.steps))

    rooted_in(root)
    with closing(store.database):
        async with gateway_in_process() as gateway:
            run = (await gateway.ask("How many?")).run
    assert sizes[1] - sizes[0] < 10 and sizes[2] == len(run.usage.steps) == 60 and run.usage.total.prompt_tokens == 600


async def test_events_go_on_after_an_unexpected_error_in_storing_them(rooted_in, monkeypatch, caplog):
    guarded, faults, seen = execution.guarded, [KeyError("once")], asyncio.Event()

    async def failing_once(*arguments):
        if faults:
            raise faults.pop()
        return await guarded(*arguments)

    async def root(context):
        await paid(context, "first", Counter())
        await eventually(lambda: not faults)
        await paid(context, "second", Counter())
        await seen.wait()

    monkeypatch.setattr(execution, "guarded", failing_once)
    monkeypatch.setattr(tasks, "_PAUSE_AFTER_ERROR_S", 0)
    rooted_in(root)
    async with gateway_in_process() as gateway:
        run_id = await start_run(gateway)
        assert [event.text for event in await watch_until(gateway, run_id, "second")][1:] == ["first", "second"]
        seen.set()
    assert "KeyError: 'once'" in caplog.text


async def test_a_background_task_that_fails_is_logged(caplog):
    async def doomed():
        raise KeyError("lost")

    await asyncio.wait([tasks.spawn(doomed())])
    assert "in doomed" in caplog.text and "KeyError: 'lost'" in caplog.text


async def test_a_root_that_emits_no_last_event_fails_its_run(services, monkeypatch):
    monkeypatch.setattr(server, "_research", lambda context: asyncio.sleep(0))
    async with gateway_in_process() as gateway:
        assert (await gateway.ask("Well?")).run.error.reason == "INTERNAL"
