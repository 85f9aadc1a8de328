"""Makes a run's first version: its written sections, or its short answer, among the notes on the run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._server.limits import checked_question
from citewell._server.outage import outage_in
from citewell._text.language import NAMES, detect_language, primary
from citewell._text.phrases import Phrases, languages
from citewell._text.terms import STOP_WORDS
from citewell.errors import one_line

from ..arranging.arrangement import title_of
from .notes import Notes, cut_short_by
from .parts import TITLE, Heading, Part, Ratings, is_dropped, new_line, note
from .render import render
from .short_answer import ShortAnswer

_LONGEST_TITLE = 200
_LEAST_ENGLISH_SHARE = 0.2


def compose(request: pb.ComposeReportRequest, *, has_model: bool) -> pb.ComposeReportResponse:
    run, plan = request.research, request.research.plan
    checked_question(plan.question)
    short = ShortAnswer(run) if run.HasField("answer") else None
    written = short.sections if short else run.written
    answered, notes = short.answered if short else run.assessment.answered, Notes(run, written, has_model=has_model)
    sections = _with_notes(run, written, notes, short)
    title = request.title or notes.grounded(title_of(plan))
    blank = pb.Report(
        language=plan.language,
        sources=run.sources,
        answered=answered,
        confidence=run.assessment.confidence,
        dropped=[each.check for section in sections for each in section.sentences if is_dropped(each)],
        borrowed_words=notes.borrowed_words(title),
        cut_short_by=cut_short_by(run.run_warnings),
        model_unavailable=outage_in(run.run_warnings) is not None,
    )
    for source in blank.sources:
        source.reference_number = 0
    parts = [Heading(key=TITLE, text=one_line(title, _LONGEST_TITLE), level=1), *_parts(sections, run.assessment)]
    report, pieces = render(blank, parts, plan.question)
    report.language = language_of(report, plan.language)
    if short and report.answered:
        report.answer = run.answer.text
    return pb.ComposeReportResponse(report=report, pieces=pieces)


def _with_notes(
    run: pb.ArrangeReportRequest, written: Sequence[pb.WrittenSection], notes: Notes, short: ShortAnswer | None
) -> list[pb.WrittenSection]:
    say = Phrases(run.plan.language)

    def section(name: str, role: pb.SectionRole.ValueType, lines: Iterable[pb.CheckedDraft]) -> pb.WrittenSection:
        return pb.WrittenSection(
            brief=pb.SectionBrief(id=name, heading=say(f"heading.{name}"), role=role), sentences=lines
        )

    def having(*roles: pb.SectionRole.ValueType) -> list[pb.WrittenSection]:
        return [each for each in written if (each.brief.role or pb.SECTION_ROLE_BODY) in roles]

    first, *others = having(pb.SECTION_ROLE_ANSWER) or [section("answer", pb.SECTION_ROLE_ANSWER, ())]
    is_table, cites = first.HasField("values"), any(line.draft.quotes for each in written for line in each.sentences)
    answered = (short.answered if short else run.assessment.answered) and cites
    notices = notes.opening(short.lead if short else _findings_cited(first, run.findings), answered=answered)
    opening = pb.WrittenSection(brief=first.brief, sentences=[*notices, *first.sentences])
    if notices and first.sentences and first.sentences[0].draft.layout == pb.LAYOUT_INLINE:
        opening.sentences[len(notices)].draft.layout = pb.LAYOUT_PARAGRAPH

    # A scholar always wants the method; anyone wants it when nothing was found.
    academic = run.report_format == pb.REPORT_FORMAT_ACADEMIC and not short
    name, wanted = "method" if academic else "looked_for", (academic or not answered) and not is_table
    method = [section(name, pb.SECTION_ROLE_METHOD, notes.method())] if wanted else []
    body, disputes = [*others, *having(pb.SECTION_ROLE_BODY)], having(pb.SECTION_ROLE_DISAGREEMENT)
    given = [line for each in having(pb.SECTION_ROLE_LIMITS) for line in each.sentences]
    limits = section("limits", pb.SECTION_ROLE_LIMITS, notes.limits(given, of_research=not is_table))
    confidence = section("confidence", pb.SECTION_ROLE_CONFIDENCE, notes.confidence())
    if short:
        return [opening, *body, *disputes, limits, *method, confidence]
    # Nothing comes between the sections of the caller's own outline.
    return [opening, *([*body, *method] if run.plan.fixed_outline else [*method, *body]), *disputes, limits, confidence]


def _findings_cited(section: pb.WrittenSection, findings: Iterable[pb.Finding]) -> list[pb.Finding]:
    """In the order in which the section cites them."""
    by_place: dict[tuple[str, int, int], list[pb.Finding]] = {}
    for finding in findings:
        for quote in finding.quotes:
            by_place.setdefault(place(quote), []).append(finding)
    quotes = (quote for line in section.sentences for quote in line.draft.quotes)
    return [finding for quote in quotes for finding in by_place.get(place(quote), ())]


def _parts(sections: Sequence[pb.WrittenSection], assessment: pb.AssessResponse) -> Iterator[Part]:
    """A section with nothing to say is left out, unless another is part of it."""
    ratings, parents = Ratings(assessment.findings), {section.brief.parent_id for section in sections}
    for section in sections:
        brief, kept = section.brief, [each for each in section.sentences if not is_dropped(each)]
        if not kept and brief.note_if_empty:
            kept = [note(brief.note_if_empty, pb.LAYOUT_PARAGRAPH)]
        if kept or brief.id in parents:
            role, level = brief.role or pb.SECTION_ROLE_BODY, 3 if brief.parent_id else 2
            yield Heading(text=brief.heading, level=level, id=brief.id, role=role)
        yield from (new_line(each, ratings) for each in kept)


def language_of(report: pb.Report, asked: str) -> str:
    """With no model to write the language asked for, a report is its sources' words under English headings."""
    if primary(asked) in languages():
        return asked
    claims = [each for each in report.sentences if each.citation_ids and each.layout != pb.LAYOUT_CODE]
    quoted = [each.text for each in claims if each.check.method == pb.CHECK_METHOD_VERBATIM]
    if sum(map(len, quoted)) * 2 < sum(len(each.text) for each in claims):
        return asked
    text = " ".join(quoted)
    found = detect_language(text)
    words = Counter(word in STOP_WORDS for word in text.lower().split())
    # A language that cannot be detected passes for English, or for another of its script.
    is_sure = primary(asked) in NAMES or (found == "en" and words[True] >= _LEAST_ENGLISH_SHARE * words.total())
    if found == primary(asked) or not is_sure:
        return asked
    # Later versions and exports take their own words from this tag, and those of this report are English.
    return "en" if found in languages() else found
