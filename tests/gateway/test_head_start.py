"""The search that begins while the plan is still being written."""

import pytest

from citewell import v1 as pb
from tests.gateway.helpers import QUESTION, assert_whole_stream, eventually, gateway_in_process, start_run


def searches_for(services, words):
    requests = (request for point, sent in services.requests.items() if point.startswith("search") for request in sent)
    return sum(request.queries[0].query.startswith(words) for request in requests)


@pytest.mark.parametrize(("sketched", "searches"), [("planned", 5), ("abandoned", 7)])
async def test_the_first_round_takes_the_early_search_only_if_the_plan_kept_its_queries(services, sketched, searches):
    services.sketch = pb.Plan(queries=[{"query": f"{sketched} {id_}", "priority": 1} for id_ in ("q1", "q2")])
    planning = services.hold("plan")
    async with gateway_in_process() as gateway:
        run_id = await start_run(gateway, QUESTION)
        await eventually(lambda: searches_for(services, sketched))
        planning.released.set()
        result = await gateway.watch(run_id)
    assert_whole_stream(result)
    told = [event.search.query for event in result.of_kind(pb.EVENT_KIND_SEARCH)][1:3]
    assert [(query.query, query.sub_question_id) for query in told] == [("planned q1", "q1"), ("planned q2", "q2")]
    assert (searches_for(services, "planned"), result.run.usage.total.searches) == (1, searches)


async def test_no_early_search_competes_with_the_questions_for_the_last_pages(services):
    services.sketch = pb.Plan(queries=[{"query": f"planned {id_}", "priority": 1} for id_ in ("q1", "q2")])
    searching = services.hold("search/question")
    async with gateway_in_process() as gateway:
        run_id = await start_run(gateway, QUESTION, budget={"max_pages": 2})
        await eventually(lambda: services.calls["plan"] and searching.reached.is_set())
        async for reply in (call := gateway.stub.Watch(pb.WatchRequest(run_id=run_id))):
            if reply.event.kind == pb.EVENT_KIND_PLAN:
                break
        call.cancel()
        searching.released.set()
        await gateway.watch(run_id)
    requests = (request for point, sent in services.requests.items() if point.startswith("search") for request in sent)
    [planned] = (request for request in requests if request.queries[0].query.startswith("planned"))
    # The question's search fetched none.
    assert planned.options.budget.max_pages == 2
