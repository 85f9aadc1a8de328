"""The unfinished runs of the first release. The fixtures are dumps of its gateway, at work on scripted services."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.settings import Settings
from citewell.gateway.runtime.store.store import Store
from tests.gateway.conftest import services  # noqa: F401
from tests.gateway.helpers import assert_whole_stream, gateway_in_process
from tests.stored import dumps
from tests.support.postgres import database_url, postgres_server  # noqa: F401


@pytest.fixture
def run_ids(home, database_url):  # noqa: F811
    path = Path(__file__).with_name("unfinished") / f"{'postgresql' if database_url else 'sqlite'}.json.gz"
    fixture = json.loads(gzip.decompress(path.read_bytes()))
    dumps.load(fixture["scripts"])
    return fixture["runs"]


@pytest.mark.slow
async def test_unfinished_runs_go_on_begin_again_or_end_with_their_text(run_ids, services, database_url):  # noqa: F811
    async with gateway_in_process() as gateway:
        reply = pb.RespondRequest(run_id=run_ids["waiting"], pause_number=1, feedback={"accepted": True})
        await gateway.stub.Respond(reply)
        results = {name: await gateway.watch(run_id) for name, run_id in run_ids.items()}
        first_round = await gateway.stub.GetRound(pb.GetRoundRequest(run_id=run_ids["researching"], round=1))
    for name in ("queued", "waiting"):
        assert_whole_stream(results[name])
        assert not results[name].run.warnings

    again = results["researching"]
    [restart] = [event for event in again.events if event.warning.reason == "RUN_RESTARTED"]
    since = [event.kind for event in again.events[restart.sequence :]]
    assert again.streamed_text == again.run.report.markdown and len(again.run.report.citations) > 1
    assert since.count(pb.EVENT_KIND_PLAN) == 1 and since.count(pb.EVENT_KIND_ROUND) == again.run.rounds == 2
    assert {finding.id for finding in first_round.round.findings} <= {f"f:{p.id}" for p in first_round.round.passages}
    assert sum(step.usage.prompt_tokens == 100 for step in again.run.usage.steps) == 2  # Both plans were paid for.
    assert again.run.usage.total.prompt_tokens == sum(step.usage.prompt_tokens for step in again.run.usage.steps)

    cut, report = results["writing"], results["writing"].run.report
    assert_whole_stream(cut)
    assert (report.cut_short_by, report.title) == ("upgrade", "Otters 水獭")
    assert [(each.heading, len(each.sentence_ids)) for each in report.sections] == [("Part 1", 2)]
    for sentence in report.sentences:
        assert sentence.text.rstrip(".") in report.markdown[sentence.markdown_start : sentence.markdown_end]
    [citation] = report.citations
    assert [source.id for source in report.sources] == [citation.source_id]
    assert run_ids["writing"] not in {request.options.run_id for request in services.requests["plan"]}

    with closing(Store(Settings.load()).database) as database, database.reading() as connection:
        table = "gateway_workflows." * bool(database_url) + "workflow_status"
        assert connection.scalar(sql.text(f"SELECT count(*) FROM {table}")) == 0
