"""What a language model is shown for a topic, and what becomes of its picks."""

import re

import pytest

from citewell import v1 as pb
from tests.answering.helpers import number_of, request_for
from tests.support.scripted_model import ScriptedModel
from tests.support.services import service


def topic(texts, **fields):
    return request_for("What do the depots hold?", texts, goal=pb.GOAL_FINDINGS, **fields)


@pytest.fixture
async def read(monkeypatch):
    """Gives the reply to a request, and the prompt."""
    monkeypatch.setenv("CITEWELL_LLM_CONTEXT_TOKENS", "128000")
    with ScriptedModel({}) as model:
        model.configure(monkeypatch)
        async with service("analysis") as analysis:

            async def ask(request, **said):
                model.script = {"findings": [], "coverage": "some", **said}
                model.requests.clear()
                return await analysis.Analyze(request), model.requests and model.requests[0]

            yield ask


async def test_depth_and_the_budget_decide_how_much_is_read_and_the_rest_is_named(read):
    texts = {f"Depot {n}": f"Depot {n} holds {'dry goods and ' * 130}salt." for n in range(100)}
    shown = {}
    for depth, tokens in ((pb.DEPTH_QUICK, None), (pb.DEPTH_DEEP, None), (pb.DEPTH_DEEP, 30_000)):
        reply, prompt = await read(topic(texts, depth=depth, options={"budget": {"max_tokens": tokens}}))
        shown[depth, tokens] = prompt.user.count("<source>")
        assert shown[depth, tokens] + len(reply.unread_passage_ids) == 100 and not reply.warnings
    assert 15 < shown[pb.DEPTH_QUICK, None] < shown[pb.DEPTH_DEEP, 30_000] < shown[pb.DEPTH_DEEP, None] == 100
    reply, prompt = await read(topic(texts, read_passage_ids=[f"p:{title}" for title in texts]))
    assert not prompt and not reply.HasField("coverage") and reply.method == pb.METHOD_LANGUAGE_MODEL


async def test_every_pick_is_kept_and_like_sentences_get_their_subjects(read):
    texts = {f"Depot {n}": "This depot holds salt." for n in range(30)}
    reply, _ = await read(topic(texts), findings=[[n] for n in range(1, 31)])
    assert [finding.subject for finding in reply.findings] == list(texts)
    reply, _ = await read(topic(texts, max_sources=4), findings=[[n] for n in range(1, 31)])
    assert len(reply.findings) == 4 and reply.warnings[0].reason == "FINDINGS_LEFT_OUT"


async def test_a_short_page_is_shown_together_with_its_identity_and_can_be_asked_for(read):
    request = topic({"Depot plan": "The depot holds salt."}, read_passage_ids=["p:Depot plan"])
    request.sources[0].status = pb.DOCUMENT_STATUS_REJECTED
    request.sources[0].publish_time.FromJsonString("2021-03-04T00:00:00Z")
    request.passages.add(id="b", source_id="Depot plan", text="No rice.", start=900, end=908, headings=["Stock", "Dry"])
    reply, prompt = await read(request, read_pages=[1], read_sections=[2, 99])
    assert "Title: Depot plan (tier 0, 2021-03-04, rejected)" in prompt.user and prompt.user.startswith("<question>")
    assert "holds salt.\nUnder: Stock > Dry\n…\n[2] No rice." in prompt.user
    page, section = (lead.query for lead in reply.leads)
    assert page.HasField("read") and (page.read.end, section.read.start) == (0, 900)
    assert page.source_ids == section.source_ids == ["Depot plan"]


async def test_a_dispute_needs_another_source_on_the_same_subject(read):
    texts = {"A": "Oban holds 5 tons. Oban holds 6 tons.", "B": "Oban holds 7 tons.", "C": "Wick holds 8 tons."}
    subjects = [{"name": "Oban", "sentences": [1, 2, 3]}, {"name": "Wick", "sentences": [4]}]
    pairs = [[1, 2], [1, 3], [1, 4]]
    reply, _ = await read(topic(texts), findings=[[1]], subjects=subjects, conflicting=pairs, agreeing=[[1, 3]])
    [finding] = reply.findings
    assert (finding.subject, [q.text for q in finding.contradicting], finding.agreeing) == ("Oban", [texts["B"]], [])


async def test_it_withdraws_findings_and_splits_off_only_the_children_allowed(read):
    known = [{"id": id_, "claim": f"Oban holds {id_}."} for id_ in ("rice", "tea")]
    parts = ["What does Zorblatt hold?", "What does Wick hold?", "What does Oban hold?"]
    request = topic({"A": "Oban sent its tea to Wick."}, known_findings=known, max_children=1)
    reply, prompt = await read(request, withdrawn=[1, 3, 4], parts=parts)
    assert "- (3) Oban holds tea." in prompt.user and number_of("sent its", prompt) == 1
    assert (reply.withdrawn_finding_ids, [child.question for child in reply.children]) == (["tea"], parts[1:2])


@pytest.mark.parametrize(
    ("goal", "said", "reads_on"),
    [
        (pb.GOAL_FINDINGS, {"coverage": "full"}, False),
        (pb.GOAL_FINDINGS, {"coverage": "full", "queries": ["depot salt"]}, True),
        (pb.GOAL_FINDINGS, {"coverage": "most"}, True),
        (pb.GOAL_ROWS, {"rows": []}, False),
        (pb.GOAL_ROWS, {"rows": [], "queries": ["depot salt"]}, True),
        (pb.GOAL_ROWS, {"rows": [{"name": "Depot 0", "sentences": [1]}]}, True),
    ],
)
async def test_reading_ends_when_the_reader_sees_nothing_more_to_look_for(read, goal, said, reads_on):
    texts = {f"Depot {n}": f"Depot {n} holds {'dry goods and ' * 130}salt." for n in range(30)}
    known = [{"id": "oban", "subject": "Oban", "claim": "Oban holds tea."}]
    request = topic(texts, depth=pb.DEPTH_DEEP, known_findings=known, options={"budget": {"max_tokens": 10_000}})
    request.goal = goal
    reply, prompt = await read(request, **said)
    assert prompt.user.count("<source>") < 30 and bool(reply.unread_passage_ids) == reads_on


async def test_known_points_are_shown_to_their_end_and_limits_agree_with_the_schema(read):
    claim = f"Oban holds {'dry goods and ' * 40}tea."
    _, prompt = await read(topic({"A": "Wick holds salt."}, known_findings=[{"id": "oban", "claim": claim}]))
    assert claim in prompt.user
    fields = prompt.body["response_format"]["json_schema"]["schema"]["properties"]
    for name in ("gaps", "queries"):
        assert re.search(rf"`{name}`: [^\n]*at most {fields[name]['maxItems']} ", prompt.system)
