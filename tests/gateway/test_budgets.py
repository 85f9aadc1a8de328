"""Budgets, as the services are told of them. tests/reports/test_budgets.py has the real services."""

import asyncio

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._server.budgets import reached_warning
from citewell.gateway.runtime.budget import Budget, BudgetSettings, current_share, within_budget
from tests.gateway.helpers import QUESTION, assert_whole_stream, gateway_in_process, start_run, watch_until
from tests.gateway.test_durability import step_ended


def allowed(services, point):
    return services.requests[point][-1].options.budget


@given(st.integers(0, 10**6), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3)), min_size=1, max_size=12))
def test_steps_side_by_side_all_end_and_stay_within_the_bound(most, appetites):
    budget, spent = Budget(pb.ResearchRun(request={"budget": {"max_tokens": most}}), BudgetSettings()), []

    async def step(name, part, turns):
        async with budget.sharing(name):
            spent.append(tokens := int(current_share.get().left["tokens"] * part))
            for _ in range(turns):
                await asyncio.sleep(0)
        budget.record(pb.StepUsage(step=name, usage={"prompt_tokens": tokens}), ())

    async def run():
        for number in range(len(appetites)):
            budget.expect(str(number), pb.STAGE_ANALYSIS)
        await asyncio.gather(*(step(str(number), *each) for number, each in enumerate(appetites)))

    asyncio.run(asyncio.wait_for(run(), 30))
    assert len(spent) == len(appetites) and sum(spent) <= most


@pytest.mark.parametrize(("branches", "least"), [(1, 2_000_000), (4, 900_000), (1000, 40_000)])
async def test_branches_that_come_one_after_another_get_like_shares(branches, least):
    budget, shares, at_once = Budget(pb.ResearchRun(), BudgetSettings()), [], []
    budget.branches, all_begun = branches, asyncio.Event()

    async def step(name):
        budget.expect(name, pb.STAGE_ANALYSIS)
        async with budget.sharing(name):
            shares.append(current_share.get().left["tokens"])
            await all_begun.wait()
        budget.record(pb.StepUsage(step=name, usage={"prompt_tokens": 2000}), ())

    async with asyncio.TaskGroup() as steps:
        for number in range(branches):
            steps.create_task(step(str(number)))
            await asyncio.sleep(0)
        at_once = list(shares)
        all_begun.set()
    assert len(at_once) == min(branches, 64) and sum(at_once) <= 5_000_001 and max(at_once) < 1.01 * min(at_once)
    assert len(shares) == branches and min(shares) >= least


async def test_a_search_waits_for_the_pages_that_others_do_not_use():
    budget = Budget(pb.ResearchRun(request={"budget": {"max_pages": 25}}), BudgetSettings())

    async def fetch_two(request):
        await asyncio.sleep(0)
        return pb.SearchResponse(usage={"pages_fetched": 2})

    async def search(name):
        async with budget.sharing(name):
            await within_budget(fetch_two, request := pb.SearchRequest(scope={"web": True}, max_pages=10))
        return request.options.budget.max_pages if request.options.budget.HasField("max_pages") else None

    assert await asyncio.gather(*map(search, "abcdefghij")) == [None] * 8 + [9, 7]


def test_a_budget_goes_on_from_the_stored_run_and_counts_a_replayed_step_once():
    run = pb.ResearchRun(request={"budget": {"max_seconds": 1000, "max_pages": 10}})
    stored = run.usage.steps.add(step="search", usage={"pages_fetched": 4}, work_time={"seconds": 600})
    budget = Budget(run, BudgetSettings())
    budget.record(stored, ())
    budget.record(pb.StepUsage(step="recorded, but not stored", usage={"pages_fetched": 5}), ())
    assert budget.pages_left == 1 and 0 < budget.seconds_left <= 400


@pytest.mark.slow
async def test_the_lower_bound_holds_and_is_shared_across_a_pause(services, monkeypatch):
    monkeypatch.setenv("CITEWELL_MAX_RUN_TOKENS", "80100")
    async with gateway_in_process() as gateway:
        budget = {"max_tokens": 10**6, "max_seconds": 1000}
        run_id = await start_run(gateway, budget=budget, steering={"review_outline": True})
        await watch_until(gateway, run_id, "Waiting for a review")
        hold, other = services.hold("analyse/q1/1"), services.hold("analyse/q2/1")
        await gateway.stub.Respond(pb.RespondRequest(run_id=run_id, pause_number=1, feedback={"accepted": True}))
        # A step that ended before the other began would hand its share on.
        await asyncio.wait_for(hold.reached.wait(), 60)
        other.released.set()
        await step_ended(gateway, run_id, "q2/round-1/analyze")
        hold.released.set()
        result = await gateway.watch(run_id)
        for wrong in ({"max_tokens": -1}, {"max_cost": float("nan")}, {"max_seconds": float("inf")}):
            with pytest.raises(grpc.aio.AioRpcError, match=f"{next(iter(wrong))} must be a number"):
                await gateway.ask(QUESTION, budget=wrong)
    assert_whole_stream(result)
    assert [allowed(services, at).max_tokens for at in ("plan", "analyse/q1/1", "analyse/q2/1")] == [
        80100,
        40000,
        40000,
    ]
    planning, question, *_ = result.run.usage.steps
    assert question.work_time.ToNanoseconds() > planning.work_time.ToNanoseconds() > 0
    assert (result.run.rounds, result.run.report.cut_short_by) == (2, "")


@pytest.mark.parametrize("method", ["PARALLEL", "DEPENDENCY_DRIVING"])
async def test_a_bound_that_a_service_reaches_ends_the_research(gateway, services, method):
    services.warnings.append(reached_warning("cost"))
    result = await gateway.ask(QUESTION, budget={"max_cost": 1}, execution_method=f"EXECUTION_METHOD_{method}")
    assert_whole_stream(result)
    assert result.run.report.cut_short_by == "cost" and not services.calls["search/further"]


@pytest.mark.slow
async def test_a_replay_goes_by_the_recorded_decision_and_not_by_the_clock(services, monkeypatch):
    """The next gateway is out of time from its start, but the round that was begun in time is not undone."""
    hold = services.hold("assess/q1/2")
    async with gateway_in_process() as gateway:
        run_id = await start_run(gateway, budget={"max_tokens": 10_000})
        await hold.reached.wait()
        await step_ended(gateway, run_id, "write/s2")
    hold.released.set()
    monkeypatch.setenv("CITEWELL_MAX_RUN_SECONDS", "0")
    async with gateway_in_process() as gateway:
        result = await gateway.watch(run_id)
    assert_whole_stream(result)
    assert result.run.rounds == 2 and services.calls["analyse/q1/2"] == 1
    writing = allowed(services, "draft/s1/1")
    assert writing == pb.Budget(max_tokens=(10_000 - 140) * 2 // 3, max_seconds=0)


async def test_a_run_has_a_budget_that_nobody_set(gateway, services):
    await gateway.ask(QUESTION)
    budget = allowed(services, "plan")
    assert 10**6 < budget.max_tokens <= 5_000_000 and 5 * 3600 < budget.max_seconds <= 6 * 3600
