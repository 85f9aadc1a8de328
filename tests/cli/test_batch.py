"""`citewell batch` as a real process."""

import json

import pytest

from citewell import v1 as pb
from citewell._cli import main
from tests.answering.helpers import TEXTS
from tests.support.suite import run_command, suite_in_process

LINES = [
    '{"question": "When is soup served?", "id": 1}',
    '{"question": "cut off',
    "",
    '{"Question": "青石河全长多少公里？"}',
    '{"question": "  "}',
    '{"question": "When is soup served?"}',
]


@pytest.mark.slow
async def test_runs_come_in_order_a_bad_line_loses_nothing_and_a_request_id_joins_them(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    for number, (title, text) in enumerate(TEXTS.items()):
        (docs / f"{number}.md").write_text(f"# {title}\n\n{text}\n", "utf-8")
    questions, saved = tmp_path / "questions.jsonl", tmp_path / "runs.jsonl"
    questions.write_text("\r\n".join(LINES), "utf-16")
    saved.write_text("stale\n")
    async with suite_in_process() as gateway:
        words = ["batch", questions, "--docs", docs, "--mode", "answer", "--request-id", "r", "-q"]
        result = await run_command(*words, "--server", gateway.address)
        again = await run_command(*words, "--server", gateway.address, "-o", saved)
        assert len((await gateway.stub.ListRuns(pb.ListRunsRequest())).runs) == 3
    runs = [json.loads(line) for line in result.stdout.splitlines()]
    assert [run["report"]["answer"] for run in runs] == ["Mondays", "", "182公里", "", "Mondays"]
    assert (runs[1]["state"], runs[3]["error"]["reason"]) == ("RUN_STATE_FAILED", "QUESTION_EMPTY")
    assert result.returncode == 1
    assert [line.split(":")[1] for line in result.stderr.splitlines()] == [" line 2", " line 5"]
    assert (again.stdout, saved.read_text("utf-8")) == ("", result.stdout)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("question\nWhen is soup served?\n", [], "has no line like"),
        (LINES[0], ["--docs", "missing"], "There is no file or folder"),
        (LINES[0], ["-o", "questions.jsonl"], "is also an input"),
    ],
)
def test_wrong_usage_is_found_before_any_run(content, options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "questions.jsonl").write_text(content)
    assert main(["batch", "questions.jsonl", *options]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "questions.jsonl").read_text() == content
