import pytest

from citewell import v1 as pb
from tests.gateway.helpers import assert_whole_stream, gateway_in_process, start_run, watch_until, written
from tests.support.suite import Server, gateway_at

IN_LAYERS = {"execution_method": pb.EXECUTION_METHOD_DEPENDENCY_DRIVING}


async def test_a_section_is_written_while_one_that_builds_on_it_is_researched(gateway, services):
    """Each of the two is held until the other has got on, so neither can have waited for the other."""
    writing, reading = services.hold("draft/s1/2"), services.hold("analyse/q2/1")
    run_id = await start_run(gateway, limits={"max_rounds": 1}, **IN_LAYERS)
    await writing.reached.wait()
    await reading.reached.wait()
    writing.released.set()
    await watch_until(gateway, run_id, "s1.3")
    reading.released.set()
    result = await gateway.watch(run_id)
    assert_whole_stream(result)

    def at(text):
        return next(event.sequence for event in result.events if text in event.text)

    assert at('Read for "What about q1?"') < at('Searched "planned q2"') < at("s1.3") < at("Round 1:")
    assert written(result) == [f"s{section}.{number}" for section in (1, 2) for number in (1, 2, 3)]
    assert [finding.sub_question_id for finding in services.requests["analyse/q2/1"][0].given_findings] == ["q1"]
    assert [section.brief.id for section in services.requests["arrange"][-1].written] == ["s1", "s2"]


async def test_in_parallel_no_section_waits_for_another(gateway, services):
    result = await gateway.ask("Do otters hold hands?", limits={"max_rounds": 1})
    assert result.run.rounds == 1 and not services.requests["analyse/q2/1"][0].given_findings


@pytest.mark.slow
async def test_a_crash_with_both_under_way_repeats_only_what_was_unfinished(services):
    holds = services.hold("draft/s1/3"), services.hold("analyse/q2/2")
    with Server("gateway") as server:
        async with gateway_at(await server.started()) as gateway:
            run_id = await start_run(gateway, **IN_LAYERS)
            for hold in holds:
                await hold.reached.wait()
            before = await watch_until(gateway, run_id, "s1.2")
    for hold in holds:
        await hold.abandoned.wait()
        hold.released.set()
    calls = services.calls.copy()
    async with gateway_in_process() as gateway:
        result = await gateway.watch(run_id)
    assert_whole_stream(result)
    assert result.events[: len(before)] == before
    # These call no model and are no steps: the question's plain form, and the merging of rounds.
    again = {point for point in calls if services.calls[point] > calls[point]} - {"plain", "grade", "assess/run/1"}
    assert again == {"draft/s1/3", "analyse/q2/2"} and len(written(result)) == 6
