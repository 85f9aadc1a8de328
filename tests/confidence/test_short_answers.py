"""The shipped weights, on chains that are plainly strong or plainly weak."""

import math

import pytest

from citewell import v1 as pb
from tests.support.services import service

STRONG = {"coverage": 1, "quoted_coverage": 0.95, "names_titled": 1, "connection": 1, "search_lead": 0.5}
WEAK = {"coverage": 0.2, "quoted_coverage": 0.1, "names_missing": 2, "search_lead": -0.1}
FITTED = {
    pb.ANSWER_METHOD_WORDS: ({}, {}),
    pb.ANSWER_METHOD_READER: (
        {
            "chain_relevance": 8,
            "best_relevance": 8,
            "weakest_relevance": 6,
            "reader_margin": 9,
            "reader_probability": 1,
        },
        {"chain_relevance": -6, "best_relevance": -6, "weakest_relevance": -9, "reader_margin": -5},
    ),
    pb.ANSWER_METHOD_MEANING: ({"similarity": 0.85}, {"similarity": 0.2}),
}


async def assess(signals, method=pb.ANSWER_METHOD_WORDS, *, text="1957", base="docs", against=(), language="en"):
    link = pb.Finding(id="f", quotes=[{"source_id": "s", "end": 9}], relevance=0.9, independent_sources=1)
    link.contradicting.extend(pb.Quote(source_id=id_, end=5) for id_ in against)
    measured = pb.AnswerSignals(method=method, links=1, well_formed=True, **{"type": pb.ANSWER_TYPE_SPAN} | signals)
    request = pb.AssessRequest(
        plan=pb.Plan(sub_questions=[{"id": "q1"}], language=language),
        findings=[link],
        sources=[pb.Source(id=id_, tier=2, knowledge_base=base) for id_ in ("s", *against)],
        coverage=[pb.Coverage(sub_question_id="q1", score=measured.coverage)],
        round=1,
        answer=pb.ShortAnswer(text=text, chain=[link], signals=measured),
    )
    async with service("confidence") as confidence:
        return await confidence.Assess(request)


@pytest.mark.parametrize("method", FITTED)
async def test_a_strong_chain_is_answered_and_a_weak_one_withheld(method):
    strong, weak = await assess(STRONG | FITTED[method][0], method), await assess(WEAK | FITTED[method][1], method)
    assert strong.answered and strong.confidence.calibrated and 0 < strong.confidence.score < 1
    assert "times in 10" in strong.confidence.reason and strong.confidence.factors
    assert (weak.answered, weak.confidence.score) == (False, 0) and "withheld" in weak.confidence.reason


async def test_a_passage_on_the_subject_in_which_the_reader_finds_nothing_is_no_answer():
    signals = STRONG | FITTED[pb.ANSWER_METHOD_READER][0] | {"reader_margin": -15}
    assert not (await assess(signals, pb.ANSWER_METHOD_READER)).answered


async def test_no_guess_is_no_answer_whatever_the_signals():
    reply = await assess(STRONG, text="")
    assert (reply.answered, reply.confidence.score) == (False, 0)


async def test_a_language_model_s_answer_keeps_the_formula_and_is_not_called_calibrated():
    reply = await assess(STRONG | {"model_certainty": 1}, pb.ANSWER_METHOD_LANGUAGE_MODEL)
    assert reply.answered and not reply.confidence.calibrated and not reply.confidence.factors
    assert reply.confidence.score == pytest.approx(0.5 + 0.5 * (0.5 * 0.8 + 0.3 * 0.4) / 0.8)


async def test_a_dispute_halves_the_score_and_is_named():
    plain, disputed = await assess(STRONG), await assess(STRONG, against=["t"], language="zh")
    assert disputed.confidence.score == pytest.approx(plain.confidence.score / 2, abs=1e-3)
    assert not disputed.confidence.calibrated and "另有来源" in disputed.confidence.reason


async def test_an_answer_from_the_web_is_not_called_calibrated():
    own, web = await assess(STRONG), await assess(STRONG, base="")
    assert web.answered and not web.confidence.calibrated and web.confidence.score < own.confidence.score


async def test_a_signal_that_is_not_a_number_counts_as_average():
    reply = await assess(STRONG | {"search_lead": math.nan})
    assert 0 <= reply.confidence.score <= 1 and "search_lead" not in [f.name for f in reply.confidence.factors]


async def test_each_side_of_a_dispute_is_rated_below_an_undisputed_finding():
    [plain], [own, other] = (await assess(STRONG)).findings, (await assess(STRONG, against=["t"])).findings
    assert (own.finding_id, other.finding_id, other.places[0].source_id) == ("f", "", "t")
    assert max(own.confidence.score, other.confidence.score) < plain.confidence.score
    assert "says otherwise" in own.confidence.reason and "No second source" in plain.confidence.reason


async def test_a_local_pick_of_two_options_is_no_better_than_even_and_not_calibrated():
    confidence = (await assess(STRONG | {"type": pb.ANSWER_TYPE_CHOICE})).confidence
    assert (confidence.score, confidence.calibrated) == (0.5, False)
