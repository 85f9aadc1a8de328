"""Keeps what a report says of its own limits true, whatever a refinement has done to the rest."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell._reports.evidence import copy_group
from citewell._text.phrases import Phrases
from citewell._text.terms import terms

from ..writing.checked import NOTE, Checked
from .job import Job
from .parts import SEARCHING, Edit, Heading, Line, Part, lines_in, new_line, parts_of, place_of

_NOTES = ("one_source", "own_sources", "extractive", "by_words", "edited", "researched_since")


def with_true_limits(job: Job, edit: Edit, parts: Sequence[Part], latest: pb.Report, *, by_model: bool) -> list[Part]:
    """`parts` are those of the version after `latest`. A section on limits that the user deleted stays deleted."""
    headings = [index for index, part in enumerate(parts) if isinstance(part, Heading)]
    start = next((index + 1 for index in headings if _opens_limits(parts[index])), None)
    if start is None or parts == parts_of(latest):
        return list(parts)
    end = next((index for index in headings if index >= start), len(parts))
    say, lines = Phrases(latest.language), lines_in(parts)
    notes = {name: say(f"note.{name}") for name in _NOTES}
    stated = {line.sentence.text for line in lines_in(parts[start:end])}
    cited = [citation for line in lines for citation in line.citations]
    known = set(map(place_of, latest.citations))
    researched = job.wish.action in SEARCHING and any(place_of(each) not in known for each in cited)
    cited_ids = {citation.source_id for citation in cited}
    sources = {source.id: source for source in (*edit.sources, *latest.sources)}
    voices = {copy_group(source) for source in sources.values() if source.id in cited_ids}
    voices_before = {copy_group(source) for source in latest.sources if source.reference_number}

    untrue, missing = set(), []
    if len(voices) != 1:
        untrue.add(notes["one_source"])
    elif len(voices_before) > 1:
        missing.append(notes["one_source"])
    if researched and job.wish.scope.web:
        untrue.add(notes["own_sources"])
    if researched:
        untrue |= {text for text in stated if _gap_is_filled(text, cited, say)}
        missing.append(notes["researched_since"])
    written = (line for line in lines if line.is_claim and not line.key and not _is_retyped(line, notes))
    in_own_words = not all(map(_is_quoted, written))
    outdated = {notes["extractive"], notes["by_words"]} if by_model else {notes["extractive"]} if in_own_words else ()
    if stated.intersection(outdated):
        untrue.update(outdated)
        missing.append(notes["edited"])

    kept = [
        # A note that comes back with the edit of an older version is no claim of the user's.
        _note(part.sentence.text) if isinstance(part, Line) and _is_retyped(part, notes) else part
        for part in parts[start:end]
        if not (isinstance(part, Line) and part.sentence.text in untrue)
    ]
    added = [_note(text) for text in missing if text not in stated]
    return [*parts[:start], *([*kept, *added] or [_note(say("note.no_limits"))] * (start < end)), *parts[end:]]


def _opens_limits(part: Part) -> bool:
    return isinstance(part, Heading) and part.section.role == pb.SECTION_ROLE_LIMITS


def _is_retyped(line: Line, notes: dict[str, str]) -> bool:
    return not line.key and line.sentence.text in notes.values()


def _is_quoted(line: Line) -> bool:
    check = line.sentence.check
    return check.verdict == pb.VERDICT_SUPPORTED and check.method == pb.CHECK_METHOD_VERBATIM


def _gap_is_filled(note: str, cited: Sequence[pb.Citation], say: Phrases) -> bool:
    """Whether a note names words that no passage mentions, and a quote now has them."""
    before, _, after = say("gap.words", words="\0").partition("\0")
    if not (note.startswith(before) and note.endswith(after)):
        return False
    words = set(terms(note.removeprefix(before).removesuffix(after)))
    return words <= {term for citation in cited for term in terms(citation.quote)}


def _note(text: str) -> Line:
    return new_line(Checked(pb.Draft(text=text, layout=pb.LAYOUT_LIST_ITEM), NOTE))
