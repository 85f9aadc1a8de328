"""Shares the findings out among a report's sections."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell._server.limits import resolve_limits
from citewell._server.privacy import is_private
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words
from citewell.errors import one_line

from ..section_kinds import kind_of
from ..selection import (
    QUOTED_WORDS_PER_WRITTEN,
    across_sections,
    by_topic,
    distinct,
    in_reading_order,
    lead_findings,
    length,
    within_words,
)
from . import notes
from .comparison import compared
from .outlined import OutlinedBody
from .settled import Settled
from .tables import rows_beside, with_tables_joined

_LONGEST_TITLE = 200
_ANSWER_SHARE = 0.17
_FEWEST_ANSWER_WORDS = 60
_WORDS_FOR_ONE_FACT = 50
_MOST_RELATED = 3
_WORDS_OF_PREMISES = 250


def arrange(request: pb.ArrangeReportRequest, *, extractive: bool) -> pb.ReportLayout:
    plan, say = request.plan, Phrases(request.plan.language)
    target = resolve_limits(overrides=pb.Limits(target_words=request.target_words or None)).target_words
    academic = request.report_format == pb.REPORT_FORMAT_ACADEMIC
    answer = pb.SectionBrief(
        id="answer",
        heading=say("heading.abstract" if academic else "heading.answer"),
        role=pb.SECTION_ROLE_ANSWER,
        purpose=plan.question,
        target_words=max(_FEWEST_ANSWER_WORDS, round(target * _ANSWER_SHARE)),
    )
    if plan.kind == pb.QUESTION_KIND_FACT:
        answer.target_words = _WORDS_FOR_ONE_FACT
    title, words = plan.question, target - answer.target_words
    settled = Settled(request, whole=extractive)
    if plan.fixed_outline:
        opening_words = answer.target_words if request.assessment.answered else 0
        outlined = OutlinedBody(plan, [*settled.free, *settled.findings], words, opening_words, extractive=extractive)
        answer.findings.extend(outlined.lead)
        answer.heading = outlined.opening.heading if outlined.opening else answer.heading
        answer.note_if_empty = say("template.nothing")
        title = say("template.title", heading=outlined.root.heading, question=title) if outlined.root else title
        body = settled.kept_in(outlined.briefs)
    else:
        body = _free_body(request, settled, answer, words, extractive=extractive)
        if extractive and request.assessment.answered and (table := compared(request.findings, say)):
            body.append(
                pb.SectionBrief(id="figures", heading=say("chart.heading"), role=pb.SECTION_ROLE_BODY, notes=table)
            )
    if not extractive:
        _inform_conclusions(body, {brief.id for brief in request.settled})
    used = [finding for section in (answer, *body) for finding in section.findings]
    record = notes.Record(request, used, extractive=extractive)
    answer.notes.extend(record.opening(answer.findings))
    method = record.method(academic=academic)
    # Nothing comes between the sections of the caller's own outline.
    middle = [*body, *method] if plan.fixed_outline else [*method, *body]
    sections = [answer, *middle, *record.disagreements(), record.limits(), record.confidence()]
    return pb.ReportLayout(
        question=plan.question,
        title=one_line(title, _LONGEST_TITLE),
        language=plan.language,
        report_format=request.report_format,
        sections=sections,
    )


def _free_body(
    request: pb.ArrangeReportRequest, settled: Settled, answer: pb.SectionBrief, words: int, *, extractive: bool
) -> list[pb.SectionBrief]:
    """The planned sections that have findings. It gives `answer` its findings too."""
    plan = request.plan
    # One fact may be one row.
    joins = extractive and plan.kind != pb.QUESTION_KIND_FACT
    findings = distinct(with_tables_joined(settled.free) if joins else settled.free, plan, whole=extractive)
    if request.assessment.answered and extractive:
        answer.findings.extend(lead_findings(findings, plan, answer.target_words))
        # Quoted twice, a sentence would be a repeat and not a summary.
        findings = [finding for finding in findings if finding not in answer.findings]
        findings += rows_beside(answer.findings, findings)
    findings += settled.findings
    body = settled.kept_in(_body(request, findings, words, extractive=extractive))
    if extractive and not request.assessment.answered:
        body = _closest(findings, Phrases(plan.language))
    if request.assessment.answered and not extractive:
        answer.findings.extend(across_sections(body))
        # One fact, once stated, needs no section that states it again.
        body = [] if plan.kind == pb.QUESTION_KIND_FACT and len(answer.findings) <= 2 else body
    return body


def _body(
    request: pb.ArrangeReportRequest, findings: Sequence[pb.Finding], words: int, *, extractive: bool
) -> list[pb.SectionBrief]:
    plan = request.plan
    # A model need not cite a finding, so a private source's heading above it cannot name its section.
    unnamed = {source.id for source in request.sources if is_private(source) and not extractive}
    parts = {part.id: part for part in plan.sub_questions}
    outline = plan.outline or [pb.OutlineSection(id=f"part-{p}", sub_question_ids=[p]) for p in parts]
    filled = [(s, held) for s in outline if (held := [f for f in findings if f.sub_question_id in s.sub_question_ids])]
    weights = [
        _weight([parts[i] for i in section.sub_question_ids if i in parts], plan, extractive) for section, _ in filled
    ]
    ordered = by_topic if plan.kind == pb.QUESTION_KIND_BEST_PRACTICE else in_reading_order
    briefs = []
    for (section, held), weight in zip(filled, weights, strict=True):
        # What only stands beside the answer does not grow to fill the room that the answer leaves.
        share = words * weight / max(sum(weights), 1.5 if extractive and weight < 1 else 0)
        chosen = within_words(held, share if extractive else share * QUOTED_WORDS_PER_WRITTEN)
        available = sum(count_words(quote.text) for finding in chosen for quote in finding.quotes)
        briefs.append(
            pb.SectionBrief(
                id=section.id,
                heading=_grounded_heading(section.heading, chosen, plan, unnamed),
                role=pb.SECTION_ROLE_BODY,
                purpose=" ".join(parts[i].question for i in section.sub_question_ids if i in parts),
                findings=ordered(chosen) if extractive else chosen,
                target_words=round(min(share, available)),
            )
        )
    return briefs


def _inform_conclusions(body: Sequence[pb.SectionBrief], settled: set[str]) -> None:
    """Advice rests on the other sections too. Their best findings take the place of up to half of its own."""
    concluding = [brief for brief in body if kind_of(brief.heading) in ("advice", "conclusion")]
    best = [finding for brief in body if brief not in concluding for finding in brief.findings[:1]]
    for brief in concluding:
        others = [finding for finding in best if finding not in brief.findings]
        if brief.findings and not brief.given_findings and brief.id not in settled:
            brief.given_findings.extend(within_words(others, _WORDS_OF_PREMISES))
            room, fewest = sum(map(length, brief.findings)), (len(brief.findings) + 1) // 2
            while len(brief.findings) > fewest and sum(map(length, (*brief.findings, *brief.given_findings))) > room:
                del brief.findings[-1]


def _closest(findings: Sequence[pb.Finding], say: Phrases) -> list[pb.SectionBrief]:
    """What came nearest, under a heading that does not pass it off as an answer."""
    closest = pb.SectionBrief(id="related", heading=say("heading.related"), role=pb.SECTION_ROLE_BODY)
    closest.findings.extend(findings[:_MOST_RELATED])
    return [closest] if findings else []


def _weight(parts: Sequence[pb.SubQuestion], plan: pb.Plan, extractive: bool) -> float:
    if extractive and plan.strategy == pb.STRATEGY_COMPARISON and plan.sub_questions[0] not in parts:
        return 0.45
    if not all(part.background for part in parts):
        return 1.0
    if not extractive:
        return 0.75
    return 0.5 if any(part.angle == pb.ANGLE_TROUBLESHOOTING for part in parts) else 0.25


def _grounded_heading(heading: str, findings: Sequence[pb.Finding], plan: pb.Plan, unnamed: set[str]) -> str:
    """A heading was planned before anything was read, so it may name what no source does."""
    evidence = evidence_text(quote for finding in findings for quote in finding.quotes)
    if heading and Grounds(f"{plan.question}\n{evidence}").gives(heading, heading=True):
        return heading
    topic = "" if any(quote.source_id in unnamed for quote in findings[0].quotes) else findings[0].topic
    return topic or Phrases(plan.language)("heading.direct")
