"""The two actions that research again: a supplementary search, and a new task."""

from collections.abc import Sequence
from contextlib import aclosing

from citewell import v1 as pb
from citewell._server import limits
from citewell._server.privacy import is_private
from citewell._text.markup import quote_text
from citewell._text.phrases import Phrases
from citewell.errors import one_line

from ..researching.research import Research
from ..researching.rounds import investigate
from ..writing import Checked, SectionWriter
from ..writing.ratings import Ratings
from .disputes import with_disputes
from .held import Held, Said
from .job import Job, outcomes_in, recorded
from .parts import Edit, Heading, Line, Part, new_line
from .revising import Stretch, revise_stretches
from .selecting import selected, stretches

_MOST_FINDINGS = 40
_SECTION_WORDS = 400
_LONGEST_HEADING = 200
_MOST_TOPICS = 3
_ON_THE_RUN = (pb.SECTION_ROLE_LIMITS, pb.SECTION_ROLE_CONFIDENCE)


async def supplement(job: Job) -> Edit:
    held, lines = await job.held(), selected(job.base, job.wish)
    state = await _research(job, job.wish.instruction or _question(job, held, lines))
    found = state.arrange_request(())
    findings = _new(job, found) if found.assessment.answered else []
    *_, last = stretches(job.parts, lines)
    edit = await revise_stretches(
        job, held, [Stretch(last, findings)] if findings else [], Ratings(found.assessment.findings)
    )
    edit.sources = found.sources
    return edit


async def add_section(job: Job) -> Edit:
    context, question = job.context, job.wish.instruction
    found = (await _research(job, question)).arrange_request(())
    findings = _new(job, found) if found.assessment.answered else []
    job.begin(pb.STAGE_REPORTING)
    brief = pb.SectionBrief(
        id="new",
        heading=one_line(question, _LONGEST_HEADING),
        role=pb.SECTION_ROLE_BODY,
        purpose=question,
        findings=findings,
        target_words=_SECTION_WORDS,
    )
    say = Phrases(job.base.language)
    if not findings:
        note = say("refine.said_already" if found.assessment.answered else "note.unanswered")
        brief.notes.add(text=note, layout=pb.LAYOUT_PARAGRAPH)
    others = [pb.SectionBrief(id=each.id, heading=each.heading, role=each.role) for each in job.base.sections]
    layout = pb.ReportLayout(
        question=question,
        language=job.base.language,
        report_format=job.run.request.report_format,
        sections=[*others, brief],
    )

    async def write() -> pb.CheckedDrafts:
        writer = SectionWriter(context.services.reporting, context.services.validation, job.options, layout, brief.id)
        outcomes: list[Checked] = []
        async with aclosing(writer.batches()) as batches:
            async for batch in batches:
                outcomes += batch
        return recorded(outcomes, writer.usage, writer.warnings)

    outcomes, ratings = outcomes_in(await job.writing_step("write", write)), Ratings(found.assessment.findings)
    lines = [new_line(each, ratings.of_sentence(each.draft.quotes)) for each in outcomes if not each.dropped]
    at = _after_the_body(job.parts)
    return Edit(
        with_disputes([*job.parts[:at], Heading(text=brief.heading), *lines, *job.parts[at:]], findings, say),
        sources=found.sources,
        dropped=[each.check for each in outcomes if each.dropped],
        summary=f"Added the section “{brief.heading}”." + ("" if findings else f" {brief.notes[0].text}"),
    )


async def _research(job: Job, question: str) -> Research:
    """As much research as a quick run does, held to the run's own tier."""
    tier = pb.Limits(minimum_tier=job.run.request.limits.minimum_tier)
    request = pb.RunRequest(
        question=question,
        depth=pb.DEPTH_QUICK,
        limits=limits.resolve_limits(pb.DEPTH_QUICK, tier),
        scope=job.wish.scope,
        language=job.base.language,
        model_profile=job.wish.model_profile,
        mode=pb.MODE_REPORT,
    )
    request.limits.target_words = job.run.request.limits.target_words
    state = Research(job.run.id, request)
    await investigate(state, job.context)
    return state


def _new(job: Job, found: pb.ArrangeReportRequest) -> list[pb.Finding]:
    background = {part.id for part in found.plan.sub_questions if part.background}
    ranked = sorted(found.findings, key=lambda finding: (finding.sub_question_id in background, -finding.relevance))
    return Said(job.base).take_new(ranked, _MOST_FINDINGS)


def _question(job: Job, held: Held, lines: Sequence[Line]) -> str:
    """What the selection is about: the headings that its quotes stand under. It becomes a query."""
    scope, question = job.wish.scope, job.question
    quotes = [quote for line in lines for quote in held.draft(line).quotes]
    if scope.web and not scope.share_private_queries:
        quotes = [quote for quote in quotes if not is_private(held.sources[quote.source_id])]
        if job.run.request.follow_up:
            # It may have been reworded from a private answer.
            question = job.run.request.question
    terms = [quote_text(quote) for quote in quotes if quote.kind == pb.BLOCK_KIND_TERM]
    topics = list(dict.fromkeys(terms or [text for quote in quotes for text in quote.context[-1:]]))
    return " ".join(topics[:_MOST_TOPICS]) or question


def _after_the_body(parts: Sequence[Part]) -> int:
    notes = (i for i, part in enumerate(parts) if isinstance(part, Heading) and part.section.role in _ON_THE_RUN)
    return next(notes, len(parts))
