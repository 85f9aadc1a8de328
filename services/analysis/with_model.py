"""Analysis by a language model, which picks numbered sentences and never writes a quote."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell.llm import ModelSession, as_data, estimate_tokens, load_prompt
from citewell.text.grounding import Grounds, evidence_text
from citewell.text.language import detect_language, language_name
from citewell.text.terms import terms

from .brief import Brief
from .excerpts import needs_previous
from .findings import Picked, make_finding, quotes_of
from .units import Reading

_COVERAGE = {"full": 1.0, "most": 0.8, "some": 0.45, "none": 0.0}
_RELEVANCE = {3: 0.95, 2: 0.7, 1: 0.45}
_PASSAGE_TOKENS_PER_FINDING = 350
_REPLY_TOKENS_PER_FINDING = 90
_MOST_SENTENCES = 8
_LONGEST_TEXT = 300


def _at_most(items: int) -> object:
    """A server that decodes by grammar then stops a small model that would go on for ever. More is no error."""
    return Field(json_schema_extra={"maxItems": items})


class PickedFinding(BaseModel):
    sentences: Annotated[list[int], _at_most(_MOST_SENTENCES)]
    agreeing: Annotated[list[int], _at_most(4)] = []
    contradicting: Annotated[list[int], _at_most(4)] = []
    importance: int = 2
    refutes_question: bool = False


class AnalysisReply(BaseModel):
    findings: Annotated[list[PickedFinding], _at_most(40)]
    coverage: Literal["full", "most", "some", "none"]
    gaps: Annotated[list[str], _at_most(2)] = []
    queries: Annotated[list[str], _at_most(2)] = []


async def analyze_with_model(model: ModelSession, brief: Brief) -> pb.AnalyzeResponse:
    system = load_prompt(__package__, "extract")
    most = min(brief.max_findings, 4) if brief.wants_one_fact else brief.max_findings
    reply_tokens = 200 + _REPLY_TOKENS_PER_FINDING * most
    task = _task(brief, most)
    room = min(model.room(system, reply_tokens) - estimate_tokens(task), _PASSAGE_TOKENS_PER_FINDING * max(most, 8))
    passages, numbered = await asyncio.to_thread(_numbered_passages, brief, room)
    reply = await model.ask(system, f"{passages}\n{task}", into=AnalysisReply, max_tokens=reply_tokens)
    findings = _findings(reply.findings[:most], numbered, brief)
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
        lines += ["<builds_on>", *(f"- {as_data(finding.claim[:200])}" for finding in brief.given), "</builds_on>"]
        lines.append("The part builds on those findings: read in their light. `queries` may use the names they give.")
    if brief.known:
        lines += ["<known>", *(f"- {as_data(finding.claim[:200])}" for finding in brief.known), "</known>"]
    lines.append(f"The report's language is {language_name(brief.plan.language)}. Give at most {most} findings.")
    return "\n".join(lines)


def _shortlist(brief: Brief) -> list[Reading]:
    """Search's order and the local ranking, fused: each finds what the other misses."""
    by_excerpt = {reading: n for n, reading in enumerate(dict.fromkeys(c.excerpt.reading for c in brief.ranked))}
    last = len(brief.readings)
    return sorted(brief.readings, key=lambda r: -1 / (5 + r.rank) - 1 / (5 + by_excerpt.get(r, last)))


def _numbered_passages(brief: Brief, room: int) -> tuple[str, list[Picked]]:
    chosen: list[Reading] = []
    for reading in _shortlist(brief):
        cost = estimate_tokens("\n".join(_passage_lines(reading, first_number=100))) + 30
        if reading.units and cost <= room:
            chosen.append(reading)
            room -= cost
    order = list(dict.fromkeys(reading.source.id for reading in chosen))
    lines: list[str] = []
    numbered: list[Picked] = []
    for source in (brief.sources[source_id] for source_id in order):
        dated = source.publish_time.ToDatetime().date() if source.HasField("publish_time") else "undated"
        lines += ["<source>", f"Title: {as_data(source.title)} (tier {source.tier}, {dated})"]
        for reading in sorted((r for r in chosen if r.source.id == source.id), key=lambda r: r.passage.start):
            lines += _passage_lines(reading, first_number=len(numbered) + 1)
            numbered += [(reading, unit) for unit in reading.units]
        lines.append("</source>")
    return "\n".join(lines), numbered


def _passage_lines(reading: Reading, first_number: int) -> list[str]:
    lines = [f"Under: {as_data(' > '.join(dict.fromkeys([*reading.headings[-2:], reading.topic])))}"]
    for number, unit in enumerate(reading.units, first_number):
        kind = "" if unit.is_prose else "(code)\n" if unit.quote.kind == pb.BLOCK_KIND_CODE else "(table)\n"
        lines.append(f"[{number}] {kind}{as_data(unit.with_header)}")
    return lines


def _findings(picks: Sequence[PickedFinding], numbered: Sequence[Picked], brief: Brief) -> list[pb.Finding]:
    def resolve(numbers: Sequence[int]) -> list[Picked]:
        return [numbered[n - 1] for n in sorted(set(numbers[:_MOST_SENTENCES])) if 1 <= n <= len(numbered)]

    findings: dict[str, pb.Finding] = {}
    for position, pick in enumerate(picks):
        picked = _with_antecedent(resolve(pick.sentences))
        if all(brief.is_known(unit) for _, unit in picked):
            continue
        finding = make_finding(
            brief.part,
            picked,
            brief.sources,
            relevance=_RELEVANCE.get(pick.importance, _RELEVANCE[2]) - 0.005 * position,
            agreeing=[unit.quote for _, unit in resolve(pick.agreeing)],
            contradicting=[other[1].quote for other in resolve(pick.contradicting) if other not in picked],
        )
        finding.refutes_premise = pick.refutes_question
        findings.setdefault(finding.id, finding)
    return sorted(findings.values(), key=lambda finding: -finding.relevance)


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
