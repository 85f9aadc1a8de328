"""Expands, polishes, shortens or adds to a selection: the reporting service drafts, and what is new is checked."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._server.rpc.calls import outgoing
from citewell._server.usage import Meter
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words

from ..runtime.context import gather
from ..writing import Checked
from ..writing.ratings import Ratings
from ..writing.review import CALL_TIMEOUT_S, Review
from ..writing.seams import Seams
from .disputes import with_disputes
from .further import further_findings
from .held import Held, Said
from .job import Job, outcomes_in, recorded
from .parts import PROSE, ROWS, Edit, Line, Part, end_of_block, heading_above, lines_in, new_line, nothing_changed
from .selecting import selected, stretches

_WHY_NOTHING = {
    pb.REFINE_ACTION_EXPAND: "The evidence at hand has no more on this; a supplementary search may find some.",
    pb.REFINE_ACTION_POLISH: "The model gave no other wording that passed the check.",
    pb.REFINE_ACTION_SHORTEN: "No whole sentence could be left out, and no shorter wording was to be had.",
    pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH: "The search found nothing that the report does not have.",
}


@dataclass
class Stretch:
    """Consecutive selected sentences, and the further evidence for them."""

    span: range
    findings: Sequence[pb.Finding] = ()


async def revise(job: Job) -> Edit:
    held, said = await job.held(), Said(job.base)
    found = [Stretch(span) for span in stretches(job.parts, selected(job.base, job.wish))]
    if job.wish.action == pb.REFINE_ACTION_EXPAND:
        for stretch in found:
            drafts = [held.draft(line) for line in _lines(job, stretch.span)]
            stretch.findings = await further_findings(held, said, drafts, job.wish.instruction)
        found = [stretch for stretch in found if stretch.findings]
    return await revise_stretches(job, held, found, Ratings(()))


async def revise_stretches(job: Job, held: Held, found: Sequence[Stretch], ratings: Ratings) -> Edit:
    job.begin(pb.STAGE_REPORTING)
    steps = [_step(job, held, stretch) for stretch in found]
    results: list[pb.CheckedDrafts] = await gather(*steps)
    parts, dropped = list(job.parts), []
    # From the end, so that the places of the others stay as they are.
    for stretch, result in reversed(list(zip(found, results, strict=True))):
        outcomes = outcomes_in(result)
        dropped += [outcome.check for outcome in outcomes if outcome.dropped]
        old = [] if result.added else _lines(job, stretch.span)
        new = [_line(outcome, old, held, ratings) for outcome in outcomes if not outcome.dropped]
        if not any(line.citations for line in new):
            continue
        if result.added:
            at = end_of_block(parts, stretch.span[-1])
            parts[at:at] = [_opening(new[0]), *new[1:]]
        else:
            _replace(parts, stretch.span, new, keep_all=job.wish.action != pb.REFINE_ACTION_SHORTEN)
    parts = with_disputes(parts, [each for stretch in found for each in stretch.findings], Phrases(job.base.language))
    edit = Edit(parts, [line.key for stretch in found for line in _lines(job, stretch.span)], dropped=dropped)
    if parts == job.parts:
        return nothing_changed(edit, _WHY_NOTHING[job.wish.action])
    before = _words([line for stretch in found for line in _lines(job, stretch.span)])
    edit.summary = f"The selection went from {before} words to {before + _words(parts) - _words(job.parts)}."
    return edit


def _step(job: Job, held: Held, stretch: Stretch) -> asyncio.Task[pb.CheckedDrafts]:
    span, services = stretch.span, job.context.services
    lines = _lines(job, span)
    in_table = any(line.layout in ROWS for line in lines)
    request = pb.ReviseDraftsRequest(
        options=job.options,
        # A table stays as it is, with its chart, so what more there is to say follows it.
        action=pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH if in_table else job.wish.action,
        instruction=job.wish.instruction,
        question=job.question,
        language=job.base.language,
        heading=heading_above(job.parts, span[0]).text,
        selection=map(held.draft, lines),
        preceding_text=_text(job.parts[span[0] - 1]),
        following_text=_text(job.parts[span.stop]) if span.stop < len(job.parts) else "",
        findings=stretch.findings,
    )

    async def work() -> pb.CheckedDrafts:
        meter = Meter()
        reply = await services.reporting.ReviseDrafts(request, **outgoing(CALL_TIMEOUT_S))
        layout = pb.ReportLayout(question=request.question, language=request.language)
        review = Review(services.reporting, services.validation, job.options, layout)
        drafts = reply.drafts or reply.additions
        checks = {_identity(d): line.sentence.check for d, line in zip(request.selection, lines, strict=True)}
        kept = {i: Checked(d, checks[_identity(d)]) for i, d in enumerate(drafts) if _identity(d) in checks}
        around = [Checked(pb.Draft(text=request.preceding_text, layout=pb.LAYOUT_PARAGRAPH), pb.Check())]
        around += [Checked(draft, pb.Check()) for draft in request.selection] if reply.additions else []
        new = [draft for index, draft in enumerate(drafts) if index not in kept]
        reviewed = iter(await review.review(new, [*kept.values(), *around]))
        outcomes = Seams().close((draft.layout, kept.get(i) or next(reviewed)) for i, draft in enumerate(drafts))
        record = recorded(outcomes, meter.usage(reply.usage, *review.costs), [*reply.warnings, *review.warnings])
        record.added = not reply.drafts
        return record

    return job.writing_step(f"revise/{lines[0].key}", work)


def _identity(draft: pb.Draft) -> tuple[str, frozenset[tuple[str, int, int]]]:
    return draft.text, frozenset(map(place, draft.quotes))


def _line(outcome: Checked, old: list[Line], held: Held, ratings: Ratings) -> Line:
    """A sentence that comes back as it was is the same sentence, once."""
    draft = outcome.draft
    for index, line in enumerate(old):
        if line.sentence.text == draft.text and _identity(held.draft(line)) == _identity(draft):
            return old.pop(index).laid_out(draft.layout, line.sentence.step * (draft.layout == line.layout))
    return new_line(outcome, ratings.of_sentence(draft.quotes) or held.confidence_of(draft.quotes))


def _replace(parts: list[Part], span: range, new: list[Line], *, keep_all: bool) -> None:
    old = lines_in(parts[span.start : span.stop])
    if keep_all:
        new += _lost(old, new)
    if old[0].layout in PROSE and new[0].layout in PROSE:
        listed = new[0].layout == pb.LAYOUT_LIST_ITEM and old[0].layout != pb.LAYOUT_LIST_ITEM
        new[0] = new[0] if listed else new[0].laid_out(old[0].layout, old[0].sentence.step)
    else:
        new[0] = _opening(new[0])
    steps = [line.sentence.step for line in old if line.layout == pb.LAYOUT_LIST_ITEM]
    items = [index for index, line in enumerate(new) if line.layout == pb.LAYOUT_LIST_ITEM]
    for index, step in zip(items, steps, strict=True) if len(items) == len(steps) else ():
        new[index] = new[index].laid_out(pb.LAYOUT_LIST_ITEM, step)
    following = lines_in(parts[span.stop : span.stop + 1])
    if following and _ends_in_a_list([*parts[: span.start], *new]) and not _ends_in_a_list(parts[: span.stop]):
        parts[span.stop] = _opening(following[0])
    elif following and following[0].layout == pb.LAYOUT_INLINE and (opener := _lost_opening(old, new)):
        parts[span.stop] = following[0].laid_out(opener.layout, opener.sentence.step)
    parts[span.start : span.stop] = new


def _lost_opening(old: Sequence[Line], new: Sequence[Line]) -> Line | None:
    """What opened the selection's last paragraph, if none of it is left: its rest must not join the one before."""
    start = max((index for index, line in enumerate(old) if line.layout != pb.LAYOUT_INLINE), default=0)
    kept = {line.key for line in new}
    if start and new[-1].key and not any(line.key in kept for line in old[start:]):
        return old[start] if old[start].layout in PROSE else old[start].laid_out(pb.LAYOUT_PARAGRAPH)
    return None


def _ends_in_a_list(parts: Sequence[Part]) -> bool:
    openers = (line.layout for line in reversed(lines_in(parts)) if line.layout != pb.LAYOUT_INLINE)
    return next(openers, None) == pb.LAYOUT_LIST_ITEM


def _lost(old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
    """The old sentences whose evidence no new one uses: the writer left them out, or its wording failed the check."""
    used = {(each.source_id, each.start) for line in new if line.is_claim for each in line.citations}
    kept = {line.key for line in new}
    return [
        line
        for line in old
        if line.is_claim and line.key not in kept and (line.citations[0].source_id, line.citations[0].start) not in used
    ]


def _opening(line: Line) -> Line:
    return line.laid_out(pb.LAYOUT_PARAGRAPH) if line.layout == pb.LAYOUT_INLINE else line


def _lines(job: Job, span: range) -> list[Line]:
    return lines_in(job.parts[span.start : span.stop])


def _text(part: Part) -> str:
    return part.sentence.text if isinstance(part, Line) and part.layout != pb.LAYOUT_CODE else ""


def _words(parts: Sequence[Part]) -> int:
    return sum(count_words(line.sentence.text) for line in lines_in(parts))
