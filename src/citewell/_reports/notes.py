"""Rewords what a finished report says of its own run: the files, queries and uncited words that it gives."""

import re
from collections.abc import Callable, Collection, Iterable

from citewell import v1 as pb
from citewell._text.phrases import Phrases
from citewell.errors import one_line

from . import markdown
from .addresses import shown_address
from .vocabulary import Vocabulary, split_gap

Rewording = Callable[[str], str]

HIDDEN = "…"
_NAME = re.compile("`([^`]+)`")
_NOTES_THAT_NAME = ("note.skipped", "note.rejected")
# These repeat words of a source without citing them.
_NOTES_THAT_REPEAT = ("answer.several", "field.mismatch")
_LONGEST_NAME, _LONGEST_QUERY = 120, 200


def as_noted(name: str) -> str:
    return one_line(name, _LONGEST_NAME).replace("`", " ")


def noted_name(uri: str) -> str:
    return as_noted(shown_address(uri))


def planned_queries(run: pb.ResearchRun) -> set[str]:
    """Those made before anything was read. Any other may hold a source's headings."""
    return {run.request.question, run.plan.question, *(query.query for query in run.plan.queries)}


def uncited_gaps(run: pb.ResearchRun, rounds: Iterable[pb.Round], report: pb.Report) -> frozenset[str]:
    """The gaps of its rounds with words that neither its plan nor the report's quotes have."""
    say = Phrases(report.language)
    vocabulary = Vocabulary(run.plan, [run.request.question, *(each.quote for each in report.citations)])
    gaps = {gap for record in rounds for coverage in record.coverage for gap in coverage.gaps}
    return frozenset(gap for gap in gaps if not vocabulary.has(split_gap(gap, say)[1]))


def renaming(rename: Callable[[str], str], say: Phrases) -> Rewording:
    openings = [say(key, names="\0").partition("\0")[0] for key in _NOTES_THAT_NAME]

    def reword(note: str) -> str:
        opening = next((each for each in openings if note.startswith(each)), note)
        return opening + _NAME.sub(lambda name: f"`{rename(name[1])}`", note[len(opening) :])

    return reword


def hiding(
    hides: Callable[[str], bool], queries: Collection[str] | None, gaps: Collection[str], say: Phrases
) -> Rewording:
    """Takes out the names that `hides` picks and, if queries are given, all others, these gaps and uncited words."""
    without_names = renaming(lambda name: HIDDEN if hides(name) else name, say)
    before, _, after = say("mark.quoted", text="\0").partition("\0")
    kept = {f"{before}{one_line(query, _LONGEST_QUERY)}{after}" for query in queries or ()}
    frames = [say(key, names="\0", answer="\0").split("\0") for key in _NOTES_THAT_REPEAT]

    def reword(note: str) -> str:
        for opening, ending in frames:
            if opening in note and note.endswith(ending):
                return f"{note.partition(opening)[0]}{opening}{HIDDEN}{ending}"
        if note in gaps:
            opening, _, ending = split_gap(note, say)
            return f"{opening}{HIDDEN}{ending}"
        is_hidden = note.startswith(before) and note.endswith(after) and note not in kept
        return f"{before}{HIDDEN}{after}" if is_hidden else without_names(note)

    return without_names if queries is None else reword


def reword_note(sentence: pb.Sentence, reword: Rewording, say: Phrases) -> str | None:
    """Its new Markdown, if it is a note and has changed."""
    is_note = sentence.check.method == pb.CHECK_METHOD_RECORD and sentence.layout == pb.LAYOUT_LIST_ITEM
    if not is_note or (text := reword(sentence.text)) == sentence.text:
        return None
    sentence.text = text
    return markdown.sentence_text(sentence, "", say)


def reword_notes(report: pb.Report, reword: Rewording, *, keep_offsets: bool = False) -> None:
    """The Markdown, and every sentence's place in it, are kept in step. To keep offsets, a note is padded."""
    say, texts, position, shift = Phrases(report.language), [], 0, 0
    for sentence in report.sentences:
        start, end = sentence.markdown_start, sentence.markdown_end
        sentence.markdown_start += shift
        if shown := reword_note(sentence, reword, say):
            texts += [report.markdown[position:start], shown := shown.ljust((end - start) * keep_offsets)]
            position, shift = end, shift + len(shown) - (end - start)
        sentence.markdown_end += shift
    report.markdown = "".join([*texts, report.markdown[position:]])
    for field in report.fields:
        if not field.answered:
            field.confidence.reason = reword(field.confidence.reason)
