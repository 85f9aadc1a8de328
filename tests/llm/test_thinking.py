import asyncio
import json

import pytest

from citewell import v1 as pb
from citewell._server.llm import BudgetReached, ModelUnavailable, ReplyCutOff, exchange
from tests.llm.calls import ask, read
from tests.llm.servers import PARIS, TEXT, Thinker, cap_over, refusing
from tests.support.scripted_model import Hang, Raw, Reply, in_turn

USED_UP = "Could not finish the message because max_tokens or model output limit was reached."


def caps(model):
    return [request.cap for request in model.requests]


def within(**budget):
    return pb.CallOptions(budget=pb.Budget(**budget))


async def test_the_first_stream_of_a_process_has_room_to_think(model, connect):
    model.script = Thinker(1400)
    assert await read(await connect()) == TEXT
    assert caps(model) == [8292]


async def test_thinking_that_shows_only_in_the_total_is_counted_and_priced(model, connect):
    usage = {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}
    model.script = Raw(json.dumps({"choices": [{"message": {"content": json.dumps(PARIS)}}], "usage": usage}))
    session = await connect(prices="scripted=0/1000000")
    await ask(session)
    assert (session.usage.prompt_tokens, session.usage.completion_tokens, session.usage.cost) == (35, 74, 74)


async def test_a_model_that_thinks_for_longer_gets_more_room_from_then_on(model, connect):
    model.script, session = Thinker(9000), await connect()
    assert [await ask(session), await read(session)] == ["Paris", TEXT]
    first, second, third = caps(model)
    assert (first, second) == (8292, 32_868) and 17_000 < third < 19_000


@pytest.mark.parametrize("eaten", [Reply(cut_off=True), Reply("<think>Hm", cut_off=True)])
async def test_thinking_that_leaves_no_text_is_given_a_higher_cap(model, connect, eaten):
    model.script = in_turn(eaten, TEXT)
    assert await read(await connect(reasoning_tokens=900)) == TEXT
    assert caps(model) == [1000, 3700]


async def test_a_used_up_cap_that_is_told_by_a_400_is_raised_and_paid_for(model, connect):
    model.script, session = refusing((lambda request: request.cap < 9000, USED_UP)), await connect()
    assert await ask(session) == "Paris"
    assert caps(model) == [8292, 32_868] and session.usage.completion_tokens == 8292 + 5


async def test_endless_blanks_are_not_taken_for_thinking(model, connect):
    model.script = in_turn(Reply("\n" * 40_000, cut_off=True), PARIS)
    assert await ask(await connect()) == "Paris"
    assert caps(model) == [8292, 8292]


@pytest.mark.parametrize(("call", "requests"), [(ask, 2), (read, 1)])
async def test_endless_thinking_falls_back_and_names_the_settings(model, connect, call, requests):
    model.script = Thinker(10**6)
    with pytest.raises(ModelUnavailable, match=r"CITEWELL_LLM_REASONING_EFFORT.*CITEWELL_LLM_REASONING_TOKENS"):
        await call(await connect())
    assert len(model.requests) == requests


async def test_text_that_runs_on_does_not_fill_the_room_for_thinking(model, connect):
    model.script, pieces = Reply("Again. " * 400, reasoning="Hm. " * 800, hang=True), []
    with pytest.raises(ReplyCutOff):
        await read(await connect(), pieces)
    assert len("".join(pieces)) == 1204


async def test_a_slow_models_typed_replies_are_streamed_so_that_a_loop_is_ended(model, connect, monkeypatch):
    monkeypatch.setattr(exchange, "SLOW_REPLY_S", 0.01)
    looping = Reply('{"city": "Rome", "sights": [' + '"Forum", ' * 200, hang=True)
    untagged = "Hm. " * 400 + f"\n</think>\n{json.dumps(PARIS)}"
    model.script = in_turn(Reply(json.dumps(PARIS), delay=0.02), looping, untagged)
    session = await connect()
    assert [await ask(session), await ask(session)] == ["Paris", "Paris"]
    assert [request.stream for request in model.requests] == [False, True, True]


async def test_a_cap_that_the_server_will_not_raise_is_not_paid_for_twice(model, connect):
    thinker = Thinker(10**6)
    model.script = refusing((cap_over(8192), "Range of max_tokens should be [1, 8192]"), script=thinker)
    with pytest.raises(ModelUnavailable, match="thinking"):
        await ask(await connect())
    assert thinker.billed == [8192]


@pytest.mark.parametrize("budget", [{"max_tokens": 3000}, {"max_cost": 3}])
async def test_calls_take_turns_at_a_modest_budget_and_never_pass_it(model, connect, budget):
    model.script = Thinker(700)
    session = await connect(options=within(**budget), prices="scripted=1000/1000")
    results = await asyncio.gather(*(ask(session) for _ in range(6)), return_exceptions=True)

    assert results.count("Paris") == 4
    assert all(isinstance(result, str | BudgetReached) for result in results)
    assert session.usage.completion_tokens == sum(model.script.billed)
    assert session.usage.prompt_tokens + session.usage.completion_tokens <= 3000


async def test_no_call_is_made_whose_cap_the_usual_thinking_would_use_up(model, connect):
    model.script, session = Thinker(4000), await connect(options=within(max_tokens=11_500))
    results = await asyncio.gather(*(ask(session) for _ in range(4)), return_exceptions=True)
    assert [type(result) for result in results] == [str, str, BudgetReached, BudgetReached]
    assert len(model.requests) == 2


async def test_one_long_thought_does_not_bar_later_calls(model, connect):
    model.script = in_turn(*(Reply(json.dumps(PARIS), hidden_tokens=tokens) for tokens in (100, 7000, 100)))
    session = await connect(options=within(max_tokens=9000))
    assert [await ask(session) for _ in range(3)] == ["Paris"] * 3


async def test_no_budget_means_no_request(model, connect):
    with pytest.raises(BudgetReached):
        await ask(await connect(options=within(max_tokens=0)))
    assert not model.requests


async def test_tries_that_fail_after_thinking_come_out_of_the_budget(model, connect):
    model.script = lambda request: Reply("{", finish_reason="error", hidden_tokens=min(1200, request.cap - 1))
    session = await connect(options=within(max_tokens=3000))
    with pytest.raises(BudgetReached):
        await ask(session)
    assert 2400 < session.usage.prompt_tokens + session.usage.completion_tokens <= 3000


async def test_a_request_that_is_abandoned_counts_its_prompt(model, connect):
    session = await connect(timeout_s=0.1)
    model.script = Hang()
    with pytest.raises(ModelUnavailable):
        await ask(session, "word " * 500)
    assert session.usage.prompt_tokens >= 500
