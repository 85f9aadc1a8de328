"""The gateway with the real services, as real processes."""

import asyncio
import itertools
import json
import re

import pytest

from citewell import v1 as pb
from tests.gateway.helpers import assert_whole_stream, eventually, start_run, watch_until
from tests.support.model_replies import a_plan, all_stated
from tests.support.scripted_model import Reply, ScriptedModel
from tests.support.suite import Server, gateway_at, run_command, seven_servers, start_command

QUESTION = "How do sea otters keep warm?"
FACTS = (
    "Sea otters keep warm with the densest fur of any mammal.",
    "Sea otters keep warm by trapping a layer of air next to the skin.",
    "Sea otters keep warm by eating a quarter of their weight every day.",
    "Sea otters groom for hours, because clean fur is what keeps them warm.",
)
OPENINGS = ("Notably", "Indeed", "Moreover", "Importantly", "Typically", "Overall", "Also", "Additionally")


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    for number, fact in enumerate(FACTS):
        (folder / f"otters-{number}.md").write_text(f"# Sea otters\n\n{fact}\n")
    (folder / "bread.md").write_text("# Bread\n\nDough rises when yeast turns sugar into gas.\n")
    return folder


class Author:
    """A model that words each attempt differently. While `stalling`, the first section stops after a sentence."""

    def __init__(self):
        self.stalling = True
        self._openings = itertools.cycle(OPENINGS)

    def __call__(self, request):
        if request.wants("headings"):
            return a_plan("sea otters", ("Keeping warm", QUESTION, "sea otters warm"), domain="science")
        if request.wants("findings"):
            return {"findings": [[number] for number in (1, 2, 3, 4)], "coverage": "full"}
        if request.wants("stated"):
            return all_stated()
        opening, evidence = next(self._openings), request.user.partition("<written>")[0]
        facts = sorted((fact for fact in FACTS if fact in evidence), key=evidence.index)
        lines = [f"{opening}, s{fact[1:]} [{number}]\n\n" for number, fact in enumerate(facts, 1)]
        if "<section>" not in request.user:
            return lines[-1]
        return Reply(lines[0] + "And", hang=True) if self.stalling else "".join(lines[1:])


async def assert_quotes_are_verbatim(gateway, report):
    assert report.answered and report.citations
    for citation in report.citations:
        assert (await gateway.snapshot(citation.source_id))[citation.start : citation.end] == citation.quote


@pytest.mark.slow
async def test_after_kill_9_the_report_goes_on_from_its_last_sentence(docs):
    with ScriptedModel(author := Author()) as model:
        with Server(**model.env) as server:
            async with gateway_at(await server.started()) as gateway:
                run_id = await start_run(gateway, QUESTION, scope={"knowledge_bases": [await gateway.upload(docs)]})
                before = await watch_until(gateway, run_id, ", sea otters")
        author.stalling = False
        with Server(**model.env) as server:
            async with gateway_at(await server.started()) as gateway:
                result = await gateway.watch(run_id)
                await assert_quotes_are_verbatim(gateway, result.run.report)
    assert_whole_stream(result)
    assert result.events[: len(before)] == before and not result.run.warnings
    assert [sum(request.wants(field) for request in model.requests) for field in ("headings", "findings")] == [1, 1]
    first, second, *_ = re.findall(r"(\w+), sea otters", result.run.report.markdown.partition("## Keeping")[2])
    assert first != second


@pytest.mark.slow
async def test_a_second_command_watches_and_cancels_the_first_ones_run(docs):
    with ScriptedModel(Author()) as model:
        asking = await start_command("ask", QUESTION, "--docs", docs, **model.env)
        while not (line := await asking.stderr.readline()).startswith(b"Run "):
            assert line
        run_id = line.split()[1].decode()
        watching = await start_command("runs", "watch", run_id)
        for process in (asking, watching):
            await process.stderr.readuntil(b", sea otters")
        assert (await run_command("runs", "cancel", run_id)).returncode == 0
        for process in (asking, watching):
            _, stderr = await process.communicate()
            assert process.returncode == 1 and stderr.decode().endswith(f"citewell: Run {run_id} was cancelled.\n")
        await eventually(lambda: model.disconnected)
    assert sum(request.wants("headings") for request in model.requests) == 1


@pytest.mark.slow
async def test_two_commands_share_a_new_home_at_once(docs):
    results = await asyncio.gather(
        *(run_command("ask", question, "--docs", docs, "--json", "-q") for question in (QUESTION, "Who won Waterloo?"))
    )
    assert [(result.returncode, result.stderr) for result in results] == [(0, ""), (0, "")]
    assert [json.loads(result.stdout)["report"]["answered"] for result in results] == [True, False]


@pytest.mark.slow
async def test_the_seven_work_as_separate_processes(docs):
    with seven_servers() as servers:
        async with gateway_at(servers["gateway"].address) as gateway:
            result = await gateway.ask(QUESTION, docs=docs, depth=pb.DEPTH_QUICK)
            await assert_quotes_are_verbatim(gateway, result.run.report)
        assert [server.stop() for server in reversed(servers.values())] == [0] * 7
    assert_whole_stream(result)
