"""The command line takes the words of Python and HTTP too."""

import json

import pytest

from citewell import v1 as pb
from tests.support.suite import run_command, suite_in_process

TIDES = "Tides are caused by the gravity of the Moon."


@pytest.mark.slow
async def test_an_action_may_have_an_underscore(tmp_path):
    (tmp_path / "sea.md").write_text(f"{TIDES}\n\nWaves are caused by the wind.")
    async with suite_in_process() as gateway:
        options = ("--json", "--server", gateway.address)
        asked = await run_command("ask", "What causes tides?", "--docs", tmp_path / "sea.md", *options)
        result = await run_command("refine", json.loads(asked.stdout)["id"], "new_task", "What causes waves?", *options)
    run = json.loads(result.stdout)
    assert pb.RefineAction.Value(run["refinement"]["action"]) == pb.REFINE_ACTION_NEW_TASK
    assert run["report"]["version"] == 2


@pytest.mark.slow
async def test_a_claim_may_be_called_text(tmp_path):
    lines = [{"text": TIDES, "evidence": TIDES}, {"claim": "Otters hold hands.", "text": TIDES, "evidence": TIDES}]
    (tmp_path / "claims.json").write_text(json.dumps(lines))
    result = await run_command("verify", tmp_path / "claims.json")
    assert [json.loads(line)["verdict"] for line in result.stdout.splitlines()] == ["supported", "unverifiable"]
