"""A model's replies that are valid, and would mislead if taken as they come."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell.services.reporting.drafting.evidence import Evidence
from citewell.services.reporting.drafting.parser import DraftParser
from citewell.services.reporting.drafting.review import Review
from citewell.services.reporting.selection import distinct
from tests.reports.writing import finding, research, script, texts, writing_context
from tests.support.services import service

PLANS = ("| Plan | Least | Most |", "| Ember | 7 | 10 |", "| Beacon | 45 | 90 |")


def drafts_of(writing, *findings):
    parser = DraftParser(Evidence(findings or [finding(*PLANS, kind=pb.BLOCK_KIND_TABLE)], 1000), "Plans")
    return [*(draft for batch in parser.feed(writing) for draft in batch), *parser.finish(cut_off=False)]


async def reviewed(drafts):
    async with writing_context() as context:
        return texts(await context.check(drafts))


def test_a_cited_first_row_with_no_rule_under_it_is_a_claim_and_no_header():
    first, second = drafts_of("| Ember | is unsafe [1] |\n| Beacon | 90 [1] |\n")
    assert first.layout == second.layout == pb.LAYOUT_TABLE_ROW
    header, _ = drafts_of("| Plan | Most [1] |\n|---|---|\n| Beacon | 90 [1] |\n")
    assert header.layout == pb.LAYOUT_TABLE_HEADER


@pytest.mark.parametrize(
    ("row", "cited"),
    [
        ("Beacon | 90 [1]", [0, 2]),
        ("Beacon | more than Ember [1]", [0, 1, 2]),
        ("Beacon | 90, not 10 [1]", [0, 1, 2]),
        ("Beacon | the largest [infer 1]", [0, 1, 2]),
        ("Most | 10 or 90 [1]", [0, 1, 2]),
    ],
)
def test_a_row_cites_only_the_rows_that_it_draws_on(row, cited):
    _, draft = drafts_of(f"| Plan | Most |\n|---|---|\n| {row} |\n")
    assert [quote.text for quote in draft.quotes] == [PLANS[n] for n in cited]


async def test_a_row_is_judged_under_the_header_that_it_was_given(scripted):
    await reviewed(drafts_of("| Plan | Least | Most |\n|---|---|---|\n| Ember | 7 | 10 [1] |\n"))
    assert "a table's row" not in scripted.requests[0].user
    await reviewed(drafts_of("| Plan | Most | Least |\n|---|---|---|\n| Ember | 7 | 10 [1] |\n"))
    assert "Plan: Ember | Most: 7 | Least: 10" in scripted.requests[1].user


async def test_a_sentence_does_not_point_back_past_one_that_was_dropped(scripted):
    scripted.script = script("", false=["It costs"])
    writing = "Ember is small [1]. Beacon holds 999 [9]. It costs nothing [2]."
    drafts = drafts_of(writing, finding("Ember is small."), finding("Beacon is free.", source="t"))
    assert await reviewed(drafts) == ["Ember is small.", "Beacon is free."]


async def test_a_quote_that_points_back_replaces_no_sentence(scripted):
    writing = "Ember is small [1]. Beacon costs 999 [2]."
    drafts = drafts_of(writing, finding("Ember is small."), finding("It is free.", source="t"))
    assert await reviewed(drafts) == ["Ember is small."]


def test_an_opening_keeps_a_formula_but_no_other_code():
    def shown(code):
        defined = finding("The vacuum threshold is defined as:", code, "where the base is a setting.")
        defined.quotes[1].kind = pb.BLOCK_KIND_CODE
        return code in Evidence([defined], 1000, with_code=False).prompt()

    assert shown("threshold = base + factor * rows")
    assert not shown("a = 1\nb = 2")


async def test_a_section_has_room_for_a_sentence(scripted):
    brief = pb.SectionBrief(id="a", findings=[finding("Ember is small.")], target_words=12)
    async with service("reporting") as reporting:
        request = pb.DraftSectionRequest(layout={"language": "en", "sections": [brief]}, section_id="a")
        assert [reply async for reply in reporting.DraftSection(request)]
    assert "about 30 words" in scripted.requests[0].user


def test_two_findings_are_the_same_only_if_they_say_the_same_of_the_same_subject():
    trusted = "This module is trusted."
    findings = [
        finding(trusted, id="cube", source="a", subject="cube"),
        finding(trusted, id="again", source="b", subject="cube"),
        finding(trusted, id="seg", source="a", subject="seg"),
        finding(trusted, "It has an index.", id="more", source="a", subject="seg"),
        *(finding(trusted, id=source, source=source) for source in "cdd"),
    ]
    assert [each.id for each in distinct(findings)] == ["cube", "seg", "more", "c", "d"]


async def test_a_sentence_is_withdrawn_if_the_one_that_it_leans_on_becomes_another():
    dearer, hours = finding("Plan A costs more than the smaller plans.", "It has no support hours.").quotes
    first = pb.Draft(text="Plan B is the cheapest plan at $5.", quotes=[dearer], layout=pb.LAYOUT_PARAGRAPH)
    second = pb.Draft(text=hours.text, quotes=[hours], layout=pb.LAYOUT_INLINE)
    assert await reviewed([first, second]) == [dearer.text]
    first.text = "Plan A costs $5 more than the smaller plans."
    assert await reviewed([first, second]) == [dearer.text, hours.text]


async def test_so_it_is_when_that_one_was_final_before_it_was_drafted(scripted):
    def judge(request):
        return script("", false=["It has"] * ("follows on: Plan A costs more" in request.user))(request)

    writing = "Plan B is the cheapest plan at $5 [1]. It has no support hours [2]."
    scripted.script = lambda request: judge(request) if "in this shape" in request.system else writing
    found = research(
        finding("Plan A costs more than the smaller plans."), finding("It has no support hours.", source="t")
    )
    found.section_id = "s1"
    async with writing_context() as context:
        assert texts((await context.write(found))["s1"]) == ["Plan A costs more than the smaller plans."]


PIECES = ("Ember is small [1]. ", "It is free [2]. ", "No mark. ", "\n\n", "\n- ", "\n2. ", "\n### Plans too\n")
PIECES += ("\n\nThere are two:\n\n- ", "\n| A | B |\n|---|---|\n", "| Ember [1] | 7 [2] |\n", "| Ember | ? | 7 [1] |\n")


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.randoms(use_true_random=False))
@pytest.mark.slow
def test_whatever_the_verdicts_a_review_ends_and_lets_out_only_what_has_passed(pieces, random):
    drafts = drafts_of("".join(pieces), finding("Ember is small."), finding("Beacon is free.", source="t"))
    state, passed = pb.ReviewDraftsRequest(reviews=[{"draft": draft} for draft in drafts]), set()
    for turn in range(12):
        review = Review(state)
        texts = ("", "They are small.", "There are more:", "Ember | 8")
        reply = review.reply({n: random.choice(texts) for n in range(len(review.failures))})
        state = pb.ReviewDraftsRequest(heading=reply.heading, reviews=reply.reviews)
        if not (waiting := [each for each in (state.heading, *state.reviews) if each.HasField("claim")]):
            break
        for each in waiting:
            each.result.check.verdict = (
                pb.VERDICT_UNSUPPORTED if turn < 6 and random.random() < 0.5 else pb.VERDICT_SUPPORTED
            )
            each.result.quote_indexes.extend(range(len(each.claim.quotes)))
            each.result.failed_cells.extend(random.choice([[], [0], [1], [7]]))
            passed.update([each.claim.text] if each.result.check.verdict == pb.VERDICT_SUPPORTED else [])
    assert not waiting
    finals = [each.final for each in state.reviews]
    assert finals == sorted(finals, reverse=True)
    for each in (each for each in state.reviews if each.final and each.draft.text):
        assert each.check.verdict == pb.VERDICT_SUPPORTED
        assert each.draft.text in passed or each.first.layout == pb.LAYOUT_TABLE_ROW
