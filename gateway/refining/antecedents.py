"""Checks again the sentences that lean on one which an edit has changed: their "it" may now mean something else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from citewell import v1 as pb
from citewell._reports.evidence import distinct_quotes
from citewell._server import limits
from citewell._text.antecedents import leans_on, loses_its_subject, same_subject
from citewell.errors import one_line

from ..writing import Checked
from .job import Job
from .parts import PROSE, Edit, Heading, Line, Part, new_line, place_of

_BATCH = 50
# A space, or a blank line.
_LONGEST_GAP = 2


async def with_antecedents_checked(job: Job, edit: Edit) -> Edit:
    if not (leaning := list(_leaning(job, edit.parts))):
        return edit
    held, parts, warnings = await job.held(), list(edit.parts), list(edit.warnings)
    for first in range(0, len(leaning), _BATCH):
        batch = leaning[first : first + _BATCH]
        request = pb.CheckClaimsRequest(options=job.options, question=job.question)
        for _, line, before, meant in batch:
            # What it meant is in the quotes of the sentence that it used to follow.
            quotes = [quote for each in (meant, line) if isinstance(each, Line) for quote in held.draft(each).quotes]
            request.claims.add(
                text=line.sentence.text,
                quotes=distinct_quotes(quotes),
                formulas=line.sentence.formulas,
                preceding_text=before[-limits.LONGEST_STATEMENT :],
                antecedent_changed=True,
            )
        reply: pb.CheckClaimsResponse = await job.context.ask(
            f"check/antecedents/{first}", pb.STAGE_VALIDATION, job.context.services.validation.CheckClaims, request
        )
        for (index, line, _, _), result in zip(batch, reply.results, strict=True):
            if result.check.verdict != pb.VERDICT_SUPPORTED:
                text = one_line(line.sentence.text, 200)
                draft = pb.Draft(text=line.sentence.text, layout=line.layout, step=line.sentence.step)
                parts[index] = replace(new_line(Checked(draft, result.check)), key=line.key)
                message = f"“{text}” leans on a sentence that has changed, and is no longer borne out, so it is marked."
                warnings.append(pb.Warning(reason="SENTENCE_UNSUPPORTED", message=message))
    return replace(edit, parts=parts, warnings=warnings)


def _leaning(job: Job, parts: Sequence[Part]) -> Iterator[tuple[int, Line, str, Part]]:
    """Each with its place, the text that it now follows, and the part that it used to."""
    followed = {part.key: above for above, part in pairwise(job.parts)}
    quote_followed = {
        place_of(part.citations[0]): above
        for above, part in pairwise(job.parts)
        if isinstance(part, Line) and part.citations
    }
    # While one sentence after another leans on a changed one: all their text, and what the first used to follow.
    chain: tuple[str, Part] | None = None
    for index, (above, line) in enumerate(pairwise(parts), 1):
        if not (isinstance(line, Line) and _is_open_to_doubt(job, line)):
            chain = None
            continue
        was = followed.get(line.key) or quote_followed.get(place_of(line.citations[0]), Part())
        goes_on = line.layout == pb.LAYOUT_INLINE and _follows_in_source(was, line)
        text = line.sentence.text
        if not (leans_on(text, _text(was)) or (goes_on and loses_its_subject(text, _text(was), _text(above)))):
            chain = None
        elif chain:
            chain = f"{chain[0]} {_text(above)}", chain[1]
        elif not (_means_the_same(was, above) or _follows_in_source(above, line)):
            chain = _text(above), was
        if chain:
            yield index, line, *chain


def _is_open_to_doubt(job: Job, line: Line) -> bool:
    """A new sentence has been checked where it stands, unless a caller typed it and no model read it."""
    check = line.sentence.check
    is_typed = job.wish.action == pb.REFINE_ACTION_SYNC and check.method != pb.CHECK_METHOD_MODEL
    is_supported = line.layout in PROSE and check.verdict == pb.VERDICT_SUPPORTED and bool(line.citations)
    return is_supported and (bool(line.key) or is_typed)


def _means_the_same(old: Part, new: Part) -> bool:
    if _text(old) == _text(new):
        return True
    if not (isinstance(old, Line) and isinstance(new, Line) and new.citations):
        return False
    is_rewording = set(map(place_of, new.citations)) <= set(map(place_of, old.citations))
    return is_rewording and same_subject(_text(old), _text(new))


def _follows_in_source(above: Part, line: Line) -> bool:
    if not (isinstance(above, Line) and above.citations and above.sentence.check.method == pb.CHECK_METHOD_VERBATIM):
        return False
    first, second = above.citations[0], line.citations[0]
    return first.source_id == second.source_id and 0 <= second.start - first.end <= _LONGEST_GAP


def _text(part: Part) -> str:
    return part.sentence.text if isinstance(part, Line) else part.text if isinstance(part, Heading) else ""
