"""What the analysis service picks for a report when there is no language model."""

import pytest

from citewell import v1 as pb
from tests.support.services import service


def request_for(question: str, *documents: tuple[str, str], **fields) -> pb.AnalyzeRequest:
    """Each document is a title and one passage."""
    return pb.AnalyzeRequest(
        plan={"question": question, "kind": fields.pop("kind", pb.QUESTION_KIND_CONCEPT)},
        sub_question={"id": "q1", "question": question, "keywords": [question.removeprefix("Explain ")]},
        sources=[{"id": f"s{n}", "title": title} for n, (title, _) in enumerate(documents)],
        passages=[
            {"id": f"p{n}", "source_id": f"s{n}", "text": text, "end": len(text)}
            for n, (_, text) in enumerate(documents)
        ],
        **fields,
    )


@pytest.fixture
async def analyze():
    async with service("analysis") as analysis:
        yield analysis.Analyze


@pytest.mark.parametrize("word", ["Copyright", "Availability", "Click fraud", "Source code"])
async def test_no_sentence_is_barred_for_its_first_word(analyze, word):
    text = f"{word} is a matter that every publisher has to weigh."
    reply = await analyze(request_for(f"Explain {word.lower()}", ("Notes", text)))
    assert [finding.claim for finding in reply.findings] == [text] and reply.coverage.score >= 0.5


async def test_a_title_like_that_of_release_notes_costs_nothing(analyze):
    documents = ("Press release 2024", "The ferry sails at noon."), ("Notes", "The ferry is painted blue.")
    assert (await analyze(request_for("Explain the ferry", *documents))).findings[0].claim == documents[0][1]


FERRY = [
    ("A", "The ferry was painted by a local artist."),
    ("B", "The ferry carries 40 cars on each crossing."),
    ("C", "On each crossing the ferry carries 40 cars and their drivers."),
    ("D", "Since its refit, the ferry carries 40 cars on each crossing."),
]


async def test_a_point_that_several_sources_state_comes_first_once_and_with_them_all(analyze):
    first, second = (await analyze(request_for("Explain the ferry", *FERRY))).findings
    assert (first.claim, first.independent_sources) == (FERRY[1][1], 3)
    assert second.claim == FERRY[0][1]


async def test_the_limits_on_sources_and_on_words_hold(analyze):
    findings = (await analyze(request_for("Explain the ferry", *FERRY, max_sources=2))).findings
    assert {quote.source_id for each in findings for quote in (*each.quotes, *each.agreeing)} == {"s0", "s1"}
    assert len((await analyze(request_for("Explain the ferry", *FERRY, target_words=5))).findings) == 1


async def test_a_later_round_chooses_anew_and_repeats_nothing(analyze):
    known = (await analyze(request_for("Explain the ferry", *FERRY))).findings
    again = await analyze(request_for("Explain the ferry", *FERRY, known_findings=known))
    assert not again.findings and not again.withdrawn_finding_ids
    shorter = await analyze(request_for("Explain the ferry", *FERRY, known_findings=known, target_words=5))
    assert shorter.withdrawn_finding_ids == [known[1].id]


@pytest.mark.parametrize(
    "documents",
    [
        [(f"Visit {n}", f"The inspector visited depot {n} and found {3 * n} damaged pallets.") for n in range(1, 7)],
        [(name, "This module is trusted, so the inspector found nothing.") for name in ("cube", "hstore", "ltree")],
        [(name, f"{name} told the inspector of {n} damaged pallets.") for n, name in enumerate(["Alder", "Birch"], 4)],
        [(f"Report {year}", f"The inspector found {year - 2000} damaged pallets in all.") for year in (2021, 2022)],
    ],
)
async def test_like_sentences_about_different_things_are_neither_repeats_nor_disagreements(analyze, documents):
    findings = (await analyze(request_for("Explain the inspector", *documents))).findings
    assert len({(finding.subject, finding.claim) for finding in findings}) == len(documents)
    assert not any(finding.agreeing or finding.contradicting for finding in findings)


@pytest.mark.parametrize(
    "other",
    [
        "The old river ferry carries 55 cars on each crossing.",
        "The old river ferry never carries 40 cars on each crossing.",
        "The old river ferry carries 40 lorries on each crossing.",
    ],
)
async def test_a_source_that_differs_in_one_word_is_never_cited_in_support(analyze, other):
    documents = ("A", "The old river ferry carries 40 cars on each crossing."), ("B", other)
    findings = (await analyze(request_for("Explain the ferry", *documents))).findings
    assert not any(finding.agreeing for finding in findings)
    assert other in [quote.text for each in findings for quote in (*each.quotes, *each.contradicting)]


async def test_a_rejected_proposal_is_led_by_its_rejection_unless_a_current_document_answers(analyze):
    proposal = ("Local kettles", "Status: Rejected\n\nPut the kettle directory beside the script.")
    request = request_for("How do I set up the kettle directory?", proposal)
    request.sources[0].status = pb.DOCUMENT_STATUS_REJECTED
    first = (await analyze(request)).findings[0]
    assert (first.claim, first.subject, first.refutes_premise) == ("Status: Rejected", "Local kettles", True)
    request = request_for(request.plan.question, proposal, ("Guide", "Put the kettle directory in your home."))
    request.sources[0].status = pb.DOCUMENT_STATUS_REJECTED
    first = (await analyze(request)).findings[0]
    assert (first.quotes[0].source_id, first.refutes_premise) == ("s1", False)


async def test_sources_on_the_subject_that_lack_the_answer_leave_a_gap(analyze):
    manual = ("Manual", "The server listens on port 5432 by default.")
    reply = await analyze(request_for("What is the default port of MySQL?", manual, kind=pb.QUESTION_KIND_FACT))
    assert reply.coverage.score < 0.5 and "“MySQL”" in reply.coverage.gaps[0]


async def test_documents_that_are_read_whole_are_all_quoted_whatever_the_questions_words(analyze):
    documents = ("A", "The budget for next year is 80,000 euros."), ("B", "Two engineers will join in the spring.")
    results = [{"query": {"read": {}}, "hits": [{"passage_id": f"p{n}", "score": 1} for n in range(2)]}]
    reply = await analyze(request_for("Summarise these files", *documents, results=results))
    assert {finding.claim for finding in reply.findings} == {text for _, text in documents}
    narrow = await analyze(request_for("Summarise these files", *documents, results=results, max_sources=1))
    assert (len(narrow.findings), [warning.reason for warning in narrow.warnings]) == (1, ["FINDINGS_LEFT_OUT"])
    assert not reply.warnings
