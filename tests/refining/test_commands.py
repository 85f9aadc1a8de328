"""`citewell refine` and `citewell report`."""

from typing import get_args

import pytest

from citewell import v1 as pb
from citewell._cli.refine import ACTIONS
from citewell._client.options import Action, member
from citewell._client.selection import selection_in
from citewell.errors import InvalidArgument
from tests.refining.helpers import QUESTION, without, write_docs
from tests.support.suite import run_command, suite_in_process

REPORT = pb.Report(
    markdown="# Herons\n\n## Nests\n\nHerons use `sticks`. [1] Herons nest high. [2]\n\n## Nest sites\n\nReeds. [1]",
    sentences=[
        pb.Sentence(id="s1", markdown_start=20, markdown_end=44),
        pb.Sentence(id="v2s1", markdown_start=45, markdown_end=66),
        pb.Sentence(id="s3", markdown_start=83, markdown_end=93),
    ],
    sections=[
        pb.Section(id="a", heading="Nests", sentence_ids=["s1", "v2s1"]),
        pb.Section(id="b", heading="Nest sites", sentence_ids=["s3"]),
    ],
)


@pytest.mark.parametrize(
    ("typed", "selection"),
    [
        ({"sentences": "S1 - s3"}, pb.Selection(sentence_ids=["s1", "v2s1", "s3"])),
        ({"sentences": "s3, s9"}, pb.Selection(sentence_ids=["s3", "s9"])),
        ({"section": "## nests"}, pb.Selection(sentence_ids=["s1", "v2s1"])),
        ({"section": "sites"}, pb.Selection(sentence_ids=["s3"])),
        ({"text": "use sticks. herons"}, pb.Selection(start=27, end=51)),
    ],
)
def test_a_selection_is_read_as_people_type_it(typed, selection):
    assert selection_in(REPORT, **typed) == selection


@pytest.mark.parametrize(
    ("typed", "message"),
    [({"section": "nest"}, "Several headings"), ({"text": "Herons"}, "2 places"), ({"text": "?"}, "No sentence")],
)
def test_an_unclear_selection_is_refused(typed, message):
    with pytest.raises(InvalidArgument, match=message):
        selection_in(REPORT, **typed)


def test_an_action_has_one_name_in_the_command_the_client_and_the_protos():
    assert sorted(name.replace("-", "_") for name in ACTIONS) == sorted(get_args(Action))
    named = [member(pb.RefineAction, name, "action") for name in ACTIONS]
    assert named == [action for action, _ in ACTIONS.values()] and len(named) == len(pb.RefineAction.keys()) - 1


@pytest.mark.slow
async def test_a_report_is_refined_edited_and_listed(tmp_path):
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
        run = await without(gateway, run, "2 KB")

        def command(name, *words):
            return run_command(name, run.id[:8], *words, CITEWELL_SERVER=gateway.address)

        expanded = await command("refine", "expand", "--text", "5,000 messages")
        assert "2 KB of memory" in expanded.stdout and "Saved as version 3." in expanded.stderr
        edit = tmp_path / "edit.md"
        edit.write_text(run.report.markdown.replace("every writer", "a café fire"), "utf-16", newline="\r\n")
        synced = await command("refine", "sync", edit, "--version", "2", "-q")
        assert "a café fire. [un" in synced.stdout and "2 KB of memory" in synced.stdout
        assert synced.stderr.count("do not bear out") == 1
        refused = await command("refine", "polish", "--section", "answer")
        assert (refused.returncode, refused.stdout) == (1, "") and "needs a language model" in refused.stderr
        assert (await command("report", "--version", "2")).stdout == run.report.markdown
        listed = (await command("report", "--versions")).stdout.splitlines()
        assert [line.split()[-1] for line in listed[1:]] == ["research", "sync", "expand", "sync"]
