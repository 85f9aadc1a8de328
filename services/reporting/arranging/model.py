"""Lays a report out for a language model: how long each section is, and in which turn it is written."""

from citewell import v1 as pb

from ..selection import distinct, in_turns, length, within_words
from .arrangement import SYNTHESES, Arrangement

# A writer is more concise than its quotes, and cannot say more than they do.
_WRITTEN_PER_QUOTED = 0.5
# Only a deep report grows past its plan where much was found.
_MOST_STRETCH = {pb.DEPTH_DEEP: 1.3}
_FINDINGS_OF_ONE_FACT = 2


def arrange_for_model(report: Arrangement) -> None:
    plan, opening = report.plan, report.opening
    if not plan.outline:
        heading, words = report.say("heading.direct"), report.words - opening.target_words
        detail = pb.SectionBrief(id="detail", heading=heading, role=pb.SECTION_ROLE_BODY, target_words=words)
        detail.findings.extend(report.findings)
        report.body = [detail]
    best = distinct([*in_turns(brief.findings for brief in report.body), *report.findings])
    if report.request.assessment.answered:
        refuting = [finding for finding in report.findings if finding.refutes_premise]
        lead = report.findings if report.is_fact else distinct([*refuting, *best])
        opening.findings.extend(within_words(lead, 2 * opening.target_words))
    # One fact, once stated, needs no section that states it again.
    is_stated = bool(opening.findings) and len(best) <= _FINDINGS_OF_ONE_FACT
    is_brief = report.is_fact and (is_stated or bool(report.request.section_id))
    kinds = {brief.kind for brief in report.body}
    # Steps carry out the recommendation, and the opening tells it.
    after_advice = 1 + (pb.SECTION_KIND_RECOMMENDATION in kinds and report.request.depth != pb.DEPTH_QUICK)
    opening.turn = after_advice
    for brief in report.body:
        quoted = sum(map(length, best if brief.kind in SYNTHESES else brief.findings))
        needed = min(quoted * _WRITTEN_PER_QUOTED, brief.target_words * _MOST_STRETCH.get(report.request.depth, 1))
        brief.target_words = round(min(max(brief.target_words, needed), quoted))
        brief.check_heading = bool(plan.outline) and not plan.fixed_outline
        if brief.kind in SYNTHESES:
            brief.turn = after_advice if brief.kind in (pb.SECTION_KIND_STEPS, pb.SECTION_KIND_SUMMARY) else 1
            brief.findings.extend([] if brief.findings else within_words(best, brief.target_words))
        if is_brief:
            del brief.findings[:]
