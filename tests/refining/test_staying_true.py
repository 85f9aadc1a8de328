"""A refined report neither misdescribes itself, nor hides a dispute, nor says a thing twice."""

import re

import pytest

from citewell import v1 as pb
from citewell.services.reporting.drafting.revision import revise
from tests.refining.helpers import LANTERNS, QUESTION, refine, saying, without, write_docs
from tests.stored import sample
from tests.stored.first_release import load_first_release
from tests.support.suite import suite_in_process

ONE_SOURCE, QUOTES_ONLY = "comes from one source", "draws no conclusions of its own"
VENDORS = {
    "survey": "# Survey\n\n## Backups\n\nBirch keeps backups for 30 days.\n\n## Support\n\n"
    "Alder offers support by email only.\n",
    "blog": "# Our year\n\n## Backups\n\nBirch keeps backups for 14 days.\n",
}


@pytest.fixture
async def gateway():
    async with suite_in_process() as gateway:
        yield gateway


def limits_of(report):
    return report.markdown.partition("## Limits")[2].partition("\n## ")[0]


@pytest.mark.slow
async def test_the_limits_follow_the_edits(gateway, tmp_path):
    run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
    assert ONE_SOURCE in limits_of(run.report) and QUOTES_ONLY in limits_of(run.report)
    wider = (await refine(gateway, run, "NEW_TASK", instruction="When does the canteen open?")).run.report
    assert ONE_SOURCE not in limits_of(wider) and QUOTES_ONLY in limits_of(wider)
    assert "describe the first research" in limits_of(wider)
    back = (await refine(gateway, run, "SYNC", markdown=run.report.markdown)).run.report
    assert back.markdown == run.report.markdown
    advised = run.report.markdown.replace("## Limits", "So buy two.\n\n## Limits")
    edited = (await refine(gateway, run, "SYNC", markdown=advised)).run.report
    assert QUOTES_ONLY not in limits_of(edited) and "has been edited since" in limits_of(edited)


@pytest.mark.slow
async def test_a_dispute_is_told_and_counts_as_two_sources(gateway, tmp_path):
    docs, disputed = write_docs(tmp_path / "docs", **VENDORS), "How long does Birch keep backups?"
    asked = (await gateway.ask(disputed, docs=docs)).run.report
    assert "Where the sources disagree" in asked.markdown and ONE_SOURCE not in limits_of(asked)
    run = (await gateway.ask("What support does Alder offer?", docs=docs)).run
    added = (await refine(gateway, run, "NEW_TASK", instruction=disputed)).streamed_text
    assert "30 days" in added and "14 days" in added and "another source says" in added


@pytest.mark.slow
async def test_two_edits_of_one_version_add_the_same_text_once(gateway, tmp_path):
    run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
    limit = saying((await without(gateway, run, "2 KB")).report, "5,000")
    for _ in range(2):
        expanded = await refine(gateway, run, "EXPAND", limit, version=2)
        last = await refine(gateway, run, "NEW_TASK", version=2, instruction="When does the canteen open?")
    assert [warning.reason for warning in expanded.run.warnings] == ["NOTHING_CHANGED"]
    assert [last.run.report.markdown.count(words) for words in ("2 KB", "opens at eight", "canteen open?")] == [1, 1, 1]


@pytest.mark.slow
async def test_shortening_into_the_next_paragraph_does_not_join_the_two(gateway, tmp_path):
    run = (await gateway.ask(QUESTION, docs=write_docs(tmp_path / "docs"))).run
    first, second, third = (
        re.search(rf"{words}.*?\.", LANTERNS)[0] for words in ("Each m", "A lantern", "A lantern is n")
    )
    report = (
        await refine(gateway, run, "SYNC", markdown=f"# Ours\n\n## Notes\n\n{first}\n\n{second} {third}")
    ).run.report
    *selection, rest = (sentence for sentence in report.sentences if sentence.text in (first, second, third))
    shorter = (await refine(gateway, run, "SHORTEN", *selection)).run.report
    layouts = {sentence.id: sentence.layout for sentence in shorter.sentences}
    assert selection[1].id not in layouts and layouts[rest.id] == pb.LAYOUT_PARAGRAPH


@pytest.mark.slow
async def test_a_report_of_the_first_release_is_refined_like_any_other():
    async with suite_in_process(api_key=load_first_release()) as gateway:
        (listed,) = (await gateway.stub.ListRuns(pb.ListRunsRequest(conversation_id="trip"))).runs
        run = await gateway.get(listed.id)
        old, claim = run.report, next(each for each in run.report.sentences if each.citation_ids)
        assert (await refine(gateway, run, "EXPAND", claim)).run.state == pb.RUN_STATE_SUCCEEDED
        edited = old.markdown.replace("## Limits", "We love otters.\n\n## Limits")
        new = (await refine(gateway, run, "SYNC", markdown=edited)).run.report
    assert new.markdown.startswith(f"{edited.partition(' otters')[0]} otters. [unsupported]")
    assert QUOTES_ONLY in limits_of(old) and QUOTES_ONLY not in limits_of(new) and new.answer.startswith(old.answer)


@pytest.mark.slow
async def test_a_report_expands_on_the_version_of_a_document_that_it_used(gateway):
    await sample.upload(gateway, "kb", {"a.md": LANTERNS})
    run = await without(gateway, (await gateway.ask(QUESTION, scope=pb.Scope(knowledge_bases=["kb"]))).run, "2 KB")
    await sample.upload(gateway, "kb", {"a.md": LANTERNS.replace("2 KB", "3 KB")})
    assert "2 KB" in (await refine(gateway, run, "EXPAND", saying(run.report, "5,000"))).streamed_text


async def test_more_from_a_rejected_document_says_so():
    quote = pb.Quote(source_id="old", text="Hashes are required.", end=20, context=["Proposal 7"])
    request = pb.ReviseDraftsRequest(
        action=pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH,
        selection=[pb.Draft(text="Lock files list what to install.")],
        findings=[pb.Finding(quotes=[quote])],
        sources=[pb.Source(id="old", status=pb.DOCUMENT_STATUS_REJECTED)],
    )
    assert [draft.text for draft in (await revise(None, request)).additions] == ["Proposal 7 (rejected)", quote.text]
