import asyncio
from contextlib import asynccontextmanager

from citewell import v1 as pb
from citewell._admin.suite import run_server
from citewell._server.settings import Settings
from tests.support.suite import gateway_at

QUESTION = "Do otters hold hands?"


@asynccontextmanager
async def gateway_in_process(address="127.0.0.1:0", **settings):
    async with (
        run_server("gateway", address, Settings.load(stop_grace_s=1, **settings)) as bound,
        gateway_at(bound) as gateway,
    ):
        yield gateway


async def start_run(gateway, question=QUESTION, **fields):
    """Starts a run, leaves its stream, and returns its id."""
    call = gateway.stub.Run(pb.RunRequest(question=question, **fields))
    first = await call.read()
    call.cancel()
    return first.event.run_id


async def watch_until(gateway, run_id, text):
    """The events up to the first that holds the text."""
    call, events = gateway.stub.Watch(pb.WatchRequest(run_id=run_id)), []
    while not events or text not in events[-1].text:
        events.append((await call.read()).event)
    call.cancel()
    return events


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def written(result):
    """The labels of the scripted writer's sentences, in the report's order."""
    return [each.text.split()[1] for each in result.run.report.sentences if each.citation_ids]


def assert_whole_stream(result):
    """What holds for the stream of every run that succeeded."""
    kinds = [event.kind for event in result.events]
    assert result.run.state == pb.RUN_STATE_SUCCEEDED, result.run.error
    assert [event.sequence for event in result.events] == list(range(1, result.run.last_sequence + 1))
    assert (kinds[0], kinds[-1]) == (pb.EVENT_KIND_STARTED, pb.EVENT_KIND_FINISHED)
    assert kinds.count(pb.EVENT_KIND_FINISHED) == kinds.count(pb.EVENT_KIND_PLAN) == 1
    assert kinds.count(pb.EVENT_KIND_ROUND) == result.run.rounds
    assert result.streamed_text == result.run.report.markdown
    early = {event.section.sentence.text for event in result.of_kind(pb.EVENT_KIND_SECTION)}
    assert early <= {sentence.text for sentence in result.run.report.sentences}
    steps = [step.step for step in result.run.usage.steps]
    assert len(steps) == len(set(steps))
