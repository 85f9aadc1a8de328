"""The gateway asks search what is deleted before it stores or replays events, and waits if search is away."""

import asyncio

import pytest

from citewell import v1 as pb
from citewell.errors import Unavailable
from citewell.gateway.runtime import execution, services
from citewell.services.search.servicer import SearchServicer
from tests.gateway.helpers import start_run
from tests.stored import sample
from tests.stored.test_uncited_words import DOCUMENTS, FACT, QUESTION, SCOPE, model  # noqa: F401
from tests.support.suite import suite_in_process


class Outage:
    """Search goes away when a run is about to store its report."""

    def __init__(self, monkeypatch):
        self.begun, self.ended = asyncio.Event(), asyncio.Event()
        # The refused calls: the run's own, and those of its watchers.
        self.writes, self.reads = asyncio.Queue(), asyncio.Queue()
        guarded, find = execution.guarded, SearchServicer.FindDeleted

        async def going_away(services, run, entry, *quoted):
            if entry.reports:
                self.begun.set()
            return await guarded(services, run, entry, *quoted)

        async def refusing(servicer, request, context):
            if self.begun.is_set() and not self.ended.is_set():
                (self.reads if request.knowledge_bases else self.writes).put_nowait(request)
                raise Unavailable("Search is restarting.")
            return await find(servicer, request, context)

        monkeypatch.setattr(execution, "guarded", going_away)
        monkeypatch.setattr(SearchServicer, "FindDeleted", refusing)
        # Any outage is now longer than a single call waits.
        monkeypatch.setattr(services, "TIME_OF_A_RESTART_S", 0)


@pytest.mark.slow
async def test_a_run_and_its_watchers_outwait_search(model, monkeypatch):  # noqa: F811
    outage = Outage(monkeypatch)
    async with suite_in_process() as gateway, asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        await sample.upload(gateway, "kb", DOCUMENTS)
        run_id = await start_run(gateway, QUESTION, scope=SCOPE)
        early = tasks.create_task(gateway.watch(run_id))
        await outage.begun.wait()
        late = tasks.create_task(gateway.watch(run_id))
        for _ in range(4):
            await asyncio.gather(outage.writes.get(), outage.reads.get())
        assert not early.done() and not late.done()
        outage.ended.set()
        for result in await asyncio.gather(early, late):
            assert result.run.state == pb.RUN_STATE_SUCCEEDED and FACT in result.run.report.markdown
            assert [event.sequence for event in result.events] == list(range(1, result.run.last_sequence + 1))
            assert result.streamed_text == result.run.report.markdown
