"""A sentence that leans on the one before is checked again when that one changes."""

import pytest

from citewell import v1 as pb
from tests.refining.helpers import refine, saying, write_docs
from tests.support.scripted_model import ScriptedModel
from tests.support.suite import suite_in_process

AURORA = "The board proposed the Aurora merger to the owners in March."
BOREALIS = "The board proposed the Borealis sale to the owners in April."
APPROVED, COST = "It was approved by the owners in May.", "It cost the firm 5 million euros."
MINUTES = f"# Minutes\n\n## Merger\n\n{AURORA} {APPROVED} {COST}\n\n## Sale\n\n{BOREALIS}\n"


@pytest.fixture
async def edit(tmp_path):
    """Syncs a paragraph of the caller's own into a report, then the same changed, and gives the last version."""

    async def run(old, new, **fields):
        async with suite_in_process() as gateway:
            docs = write_docs(tmp_path / "docs", minutes=MINUTES)
            run = (await gateway.ask("What did the board propose?", docs=docs, model_profile="local")).run
            own = f"# Board\n\n## Notes\n\n{AURORA} {APPROVED} {COST}\n"
            report = (await refine(gateway, run, "SYNC", markdown=own)).run.report
            assert [sentence.check.verdict for sentence in report.sentences] == [pb.VERDICT_SUPPORTED] * 3
            return (await refine(gateway, run, "SYNC", markdown=report.markdown.replace(old, new), **fields)).run

    return run


def verdicts(run):
    return [saying(run.report, text).check.verdict for text in (APPROVED, COST)]


@pytest.mark.slow
@pytest.mark.parametrize("new", [f"{BOREALIS} ", "", f"{AURORA} [1] {BOREALIS} "], ids=["replaced", "gone", "parted"])
async def test_with_no_model_it_is_marked_and_so_is_one_that_leans_on_it(edit, new):
    run = await edit(f"{AURORA} [1] ", new)
    assert verdicts(run) == [pb.VERDICT_UNVERIFIABLE] * 2
    assert sum("leans on a sentence that has changed" in warning.message for warning in run.warnings) == 2


@pytest.mark.slow
async def test_a_rewording_of_the_same_quote_leaves_it_supported(edit, monkeypatch):
    with ScriptedModel({"stated": [1]}) as model:
        model.configure(monkeypatch)
        run = await edit("to the owners in March", "in March", model_profile="default")
    assert verdicts(run) == [pb.VERDICT_SUPPORTED] * 2 and not run.warnings and len(model.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("stated", "verdict"), [([1, 2], pb.VERDICT_SUPPORTED), ([], pb.VERDICT_UNSUPPORTED)])
async def test_a_model_judges_it_after_the_new_sentence_with_the_old_one_quoted(edit, monkeypatch, stated, verdict):
    failed = [{"sentence": number, "verdict": "unsupported", "problem": "Another deal."} for number in (1, 2)]
    with ScriptedModel({"stated": stated, "failed": [] if stated else failed}) as model:
        model.configure(monkeypatch)
        run = await edit(AURORA, BOREALIS, model_profile="default")
    assert verdicts(run) == [verdict] * 2
    assert f"follows on: {BOREALIS}" in model.requests[-1].user and AURORA in model.requests[-1].user


@pytest.mark.slow
@pytest.mark.parametrize(
    ("following", "verdict"),
    [
        ("Approval came in May.", pb.VERDICT_UNVERIFIABLE),
        ("The plan was approved in May.", pb.VERDICT_UNVERIFIABLE),
        ("Work on Osprey began in May.", pb.VERDICT_SUPPORTED),
    ],
)
async def test_one_that_names_nothing_leans_on_what_it_follows_in_its_source(tmp_path, following, verdict):
    falcon, heron = "The Falcon budget is 4 million euros.", "The Heron budget is 9 million euros."
    docs = write_docs(tmp_path / "docs", budgets=f"# Budgets\n\n{falcon} {following}\n\n{heron}\n")
    async with suite_in_process() as gateway:
        run = (await gateway.ask("What are the budgets?", docs=docs)).run
        report = (
            await refine(gateway, run, "SYNC", markdown=f"# Ours\n\n## Notes\n\n{falcon} {following}\n")
        ).run.report
        report = (await refine(gateway, run, "SYNC", markdown=report.markdown.replace(falcon, heron))).run.report
    assert saying(report, following).check.verdict == verdict
