from datetime import UTC, datetime, timedelta

import pytest

from citewell import v1 as pb
from tests.support.services import service


async def assess(*, coverage=1.0, tier=1, age_days=None, voices=1, contradicted=False, historical=False, **fields):
    source = pb.Source(id="s", tier=tier)
    if age_days is not None:
        source.publish_time.FromDatetime(datetime.now(UTC) - timedelta(days=age_days))
    quote = pb.Quote(source_id="s")
    request = {
        "plan": pb.Plan(sub_questions=[{"id": "q1"}, {"id": "q2", "background": True}], historical=historical),
        "findings": [pb.Finding(quotes=[quote], independent_sources=voices, contradicting=[quote] * contradicted)],
        "sources": [source, pb.Source(id="unused", tier=4)],
        "coverage": [pb.Coverage(sub_question_id="q1", score=coverage)],
        "round": 1,
        "new_findings": 1,
        "untried_queries": 1,
    }
    async with service("confidence") as confidence:
        return await confidence.Assess(pb.AssessRequest(**request | fields))


async def test_a_fresh_page_that_misses_the_question_scores_nothing():
    reply = await assess(coverage=0, tier=3, age_days=1, depth=pb.DEPTH_QUICK)
    assert reply.confidence.evidence_quality == pytest.approx(0.645)
    assert (reply.confidence.score, reply.answered, reply.decision.action) == (0, False, pb.ACTION_CONTINUE)


@pytest.mark.parametrize(("age_days", "recency"), [(30, 1.0), (300, 0.9), (600, 0.7), (1000, 0.5), (2000, 0.3)])
async def test_recency_falls_with_age(age_days, recency):
    assert (await assess(age_days=age_days)).confidence.recency == recency


@pytest.mark.parametrize("case", [{}, {"age_days": -400}, {"age_days": 9000, "historical": True}])
async def test_an_unknown_date_or_a_question_about_the_past_leaves_recency_out(case):
    confidence = (await assess(**case)).confidence
    assert not confidence.HasField("recency")
    assert confidence.evidence_quality == pytest.approx((0.5 * 0.95 + 0.3 * 0.4) / 0.8, abs=1e-4)


@pytest.mark.parametrize(("voices", "contradicted", "expected"), [(1, False, 0.4), (3, False, 0.7), (4, True, 0.7)])
async def test_cross_validation_counts_independent_sources(voices, contradicted, expected):
    assert (await assess(voices=voices, contradicted=contradicted)).confidence.cross_validation == expected


@pytest.mark.parametrize(
    ("case", "action", "reason"),
    [
        ({"untried_queries": 0}, "FINISH", "TARGET_REACHED"),
        ({}, "CONTINUE", "LEADS_LEFT"),
        ({"untried_queries": 0, "unread_passages": 3}, "CONTINUE", "LEADS_LEFT"),
        ({"limits": {"confidence_target": 0.5}}, "FINISH", "TARGET_REACHED"),
        ({"answer": {}, "limits": {"confidence_target": 0}}, "CONTINUE", "LEADS_LEFT"),
        ({"answer": {}, "coverage": 0.5, "round": 2, "new_findings": 0}, "CONTINUE", "BELOW_TARGET"),
        ({"answer": {}, "coverage": 0.5, "untried_queries": 0, "unread_passages": 3}, "FINISH", "NO_QUERIES_LEFT"),
        ({"coverage": 0.75, "depth": pb.DEPTH_QUICK}, "FINISH", "TARGET_REACHED"),
        ({"coverage": 0.75}, "CONTINUE", "BELOW_TARGET"),
        ({"coverage": 0.9, "depth": pb.DEPTH_DEEP, "round": 4}, "CONTINUE", "BELOW_TARGET"),
        ({"gate": {"applies": True}}, "CONTINUE", "GATE_NOT_PASSED"),
        ({"gate": {"applies": True}, "untried_queries": 0}, "FINISH", "NO_QUERIES_LEFT"),
        ({"coverage": 0.5, "round": 3}, "FINISH", "ROUND_LIMIT"),
        ({"coverage": 0.5, "limits": {"max_rounds": 1}}, "FINISH", "ROUND_LIMIT"),
        ({"coverage": 0.5, "round": 2, "new_findings": 0}, "FINISH", "NOTHING_NEW"),
    ],
)
async def test_the_decision_and_its_reason(case, action, reason):
    decision = (await assess(**case)).decision
    assert pb.Action.Name(decision.action) == f"ACTION_{action}"
    assert pb.DecisionReason.Name(decision.reason) == f"DECISION_REASON_{reason}"


async def test_an_unmet_or_unprinted_ask_makes_the_confidence_low():
    outline, parts = [{"id": "topic"}, {"id": "table"}], [{"id": "q1"}]
    finding = pb.Finding(sub_question_id="q1", quotes=[{"source_id": "s"}], independent_sources=4)

    async def confidence(unmet, *section_ids):
        asks = [{"section_ids": ["table"], "unmet": unmet}, *[{}] * 19]
        plan = pb.Plan(sub_questions=parts, outline=outline, asks=asks)
        printed = {"places": finding.quotes, "section_ids": section_ids}
        return (await assess(plan=plan, findings=[finding], printed=printed, age_days=1)).confidence

    assert (await confidence(False, "topic", "table")).score > 0.9
    for low in (await confidence(True, "topic", "table"), await confidence(False, "topic")):
        assert 0 < low.score < 0.5 and "is missing" in low.reason


async def test_the_last_score_rests_on_what_was_printed():
    plan = pb.Plan(sub_questions=[{"id": "q1"}, {"id": "q2"}])
    findings = [
        pb.Finding(sub_question_id="q1", quotes=[{"source_id": "s", "end": 9}]),
        pb.Finding(sub_question_id="q2", quotes=[{"source_id": "s", "start": 20, "end": 29}]),
    ]
    covered = [{"sub_question_id": id_, "score": 1} for id_ in ("q1", "q2")]
    async with service("confidence") as confidence:
        replies = [
            await confidence.Assess(pb.AssessRequest(plan=plan, findings=findings, coverage=covered, printed=printed))
            for printed in (None, {"places": findings[0].quotes}, {})
        ]
    assert [(reply.confidence.coverage, reply.answered) for reply in replies] == [(1, True), (0.6667, True), (0, False)]


@pytest.mark.parametrize(("child", "expected"), [(0, 0.6), (1, 0.8)])
async def test_a_child_only_adds_to_its_parent(child, expected):
    plan = pb.Plan(sub_questions=[{"id": "q1"}, {"id": "q1.1", "parent_id": "q1"}])
    coverage = [{"sub_question_id": "q1", "score": 0.6}, {"sub_question_id": "q1.1", "score": child}]
    async with service("confidence") as confidence:
        reply = await confidence.Assess(pb.AssessRequest(plan=plan, findings=[{}], coverage=coverage))
    assert reply.confidence.coverage == expected


async def test_a_match_of_words_is_not_said_to_answer():
    assert "no language model judged" in (await assess(method=pb.METHOD_LOCAL)).confidence.reason
    assert "answers what was asked" in (await assess(method=pb.METHOD_LANGUAGE_MODEL)).confidence.reason
