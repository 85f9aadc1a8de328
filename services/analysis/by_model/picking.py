"""Analysis by a language model, which picks numbered sentences and never writes a quote."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell._server.llm import ModelSession, as_data, estimate_tokens, load_prompt
from citewell._text.free_text import cut_at_spaces
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.language import detect_language, language_name
from citewell._text.terms import terms

from ..brief import Brief
from ..findings import Picked, make_finding, quotes_of
from ..units import needs_previous
from .listing import MOST_PICKS, list_passages, picked_from

_COVERAGE = {"full": 1.0, "most": 0.8, "some": 0.45, "none": 0.0}
_NEEDED, _USEFUL = 0.95, 0.7
_PASSAGE_TOKENS_PER_FINDING, _FEWEST_PASSAGE_TOKENS = 200, 2800
_REPLY_TOKENS_PER_FINDING = 50
_LONGEST_TEXT, _LONGEST_REMINDER = 300, 200


def _at_most(items: int) -> object:
    """A server that decodes by grammar then stops a small model that would go on for ever. More is no error."""
    return Field(json_schema_extra={"maxItems": items})


_Numbers = Annotated[list[int], _at_most(MOST_PICKS)]
_Pairs = Annotated[list[Annotated[list[int], _at_most(2)]], _at_most(20)]


# Bare lists, because the reply's length is most of the time that reading takes.
class AnalysisReply(BaseModel):
    findings: Annotated[list[_Numbers], _at_most(40)]
    needed: int = 0
    agreeing: _Pairs = []
    conflicting: _Pairs = []
    refuting: _Numbers = []
    coverage: Literal["full", "most", "some", "none"]
    gaps: Annotated[list[str], _at_most(2)] = []
    queries: Annotated[list[str], _at_most(2)] = []


async def analyze_with_model(model: ModelSession, brief: Brief) -> pb.AnalyzeResponse:
    system = load_prompt(__package__, "extract")
    most = min(brief.max_findings, 4) if brief.wants_one_fact else brief.max_findings
    reply_tokens = 200 + _REPLY_TOKENS_PER_FINDING * most
    task = _task(brief, most)
    wanted = max(_PASSAGE_TOKENS_PER_FINDING * most, _FEWEST_PASSAGE_TOKENS)
    room = min(model.room(system, reply_tokens) - estimate_tokens(task), wanted)
    passages, numbered = await asyncio.to_thread(list_passages, brief, room)
    reply = await model.ask(system, f"{passages}\n{task}", into=AnalysisReply, max_tokens=reply_tokens)
    findings = _findings(reply, most, numbered, brief)
    score = _COVERAGE[reply.coverage] if findings or brief.known else 0
    # Gaps and queries are streamed and printed, so they too may only use what was read.
    seen = [*quotes_of(numbered), *(quote for finding in brief.given for quote in finding.quotes)]
    grounds = Grounds(f"{brief.plan.question}\n{brief.part.question}\n{evidence_text(seen)}")
    gaps = [" ".join(gap.split()) for gap in reply.gaps[:2] if len(gap) <= _LONGEST_TEXT and grounds.gives(gap)]
    queries = [grounds.without_inventions(query[:_LONGEST_TEXT]) for query in reply.queries[:2]]
    read = {reading for reading, _ in numbered}
    return pb.AnalyzeResponse(
        findings=findings,
        unread_passage_ids=[reading.passage.id for reading in brief.readings if reading not in read],
        coverage=pb.Coverage(
            sub_question_id=brief.part.id,
            score=score,
            gaps=[brief.say("gap.open", question=gap) for gap in gaps if gap],
        ),
        follow_up_queries=[_follow_up(query, brief, score) for query in queries if terms(query)],
    )


def _task(brief: Brief, most: int) -> str:
    lines = [f"<question>{as_data(brief.plan.question)}</question>", f"<part>{as_data(brief.part.question)}</part>"]
    if others := [as_data(part.question) for part in brief.plan.sub_questions if part.id != brief.part.id]:
        lines += ["<other_parts>", *(f"- {question}" for question in others), "</other_parts>"]
    if brief.given:
        lines += ["<builds_on>", *map(_reminder, brief.given), "</builds_on>"]
        lines.append("The part builds on those findings: read in their light. `queries` may use the names they give.")
    if brief.known:
        lines += ["<known>", *map(_reminder, brief.known), "</known>"]
    lines.append(f"The report's language is {language_name(brief.plan.language)}. Give at most {most} findings.")
    return "\n".join(lines)


def _reminder(finding: pb.Finding) -> str:
    _, end = next(cut_at_spaces(finding.claim, 0, len(finding.claim), _LONGEST_REMINDER))
    return f"- {as_data(finding.claim[:end].rstrip())}{'…' * (end < len(finding.claim))}"


def _findings(reply: AnalysisReply, most: int, numbered: Sequence[Picked], brief: Brief) -> list[pb.Finding]:
    def partners(picked: list[Picked], pairs: list[list[int]]) -> list[pb.Quote]:
        named = (picked_from(numbered, pair) for pair in pairs)
        others = (each for pair in named if set(pair) & set(picked) for each in pair if each not in picked)
        return [unit.quote for _, unit in dict.fromkeys(others)][:MOST_PICKS]

    findings: dict[str, pb.Finding] = {}
    for position, numbers in enumerate(reply.findings[:most]):
        picked = _with_antecedent(picked_from(numbered, sorted(numbers[:MOST_PICKS])))
        if all(brief.is_known(unit) for _, unit in picked):
            continue
        finding = make_finding(
            brief.part,
            picked,
            brief.sources,
            relevance=(_NEEDED if position < reply.needed else _USEFUL) - 0.005 * position,
            agreeing=partners(picked, reply.agreeing),
            contradicting=partners(picked, reply.conflicting),
        )
        finding.refutes_premise = not set(picked).isdisjoint(picked_from(numbered, reply.refuting))
        findings.setdefault(finding.id, finding)
    return list(findings.values())


def _with_antecedent(picked: list[Picked]) -> list[Picked]:
    """ "In that case, …" needs the sentence that names the case."""
    if not picked:
        return picked
    reading, first = picked[0]
    position = reading.units.index(first)
    return [(reading, reading.units[position - 1]), *picked] if needs_previous(reading.units, position) else picked


def _follow_up(text: str, brief: Brief, coverage: float) -> pb.Query:
    return pb.Query(
        query=text,
        purpose=brief.say("purpose.gap"),
        priority=1 + brief.part.background + 2 * (coverage >= _COVERAGE["most"]),
        sub_question_id=brief.part.id,
        language=detect_language(text),
        prefer_official=True,
    )
