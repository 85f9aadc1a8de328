"""Rewords what a finished report says of its own run, for readers who must not learn more than it cites."""

import re
from collections.abc import Callable, Collection

from citewell import v1 as pb
from citewell.errors import one_line

from .addresses import shown_address
from .escaping import escape

# From a note's kind and some words that it borrows, what to show in their place.
Rewording = Callable[[pb.NoteKind.ValueType, str], str]

HIDDEN = "…"
WORD = re.compile(r"[^\W_]+")
_LONGEST_NAME, _LONGEST_QUERY = 120, 200
# How the first release's notes open, in English and Chinese. It stored no kinds, and these words never change.
_FIRST_RELEASE = {
    pb.NOTE_KIND_UNANSWERED: "The sources that were searched do not|已检索的来源没有回答",
    pb.NOTE_KIND_FALSE_PREMISE: "The question takes something|问题的前提",
    pb.NOTE_KIND_DISPUTED: "The sources disagree on|Another source says otherwise|各来源对此说法不一|另有来源说法不同",
    pb.NOTE_KIND_QUERY: "“(.*)”$",
    pb.NOTE_KIND_DOCUMENTS: "Could not be read, or|Found but not used|未能读取或|已找到但未采用",
    pb.NOTE_KIND_ONE_SOURCE: "All of the evidence comes|全部证据来自",
    pb.NOTE_KIND_OWN_SOURCES: "Only the sources that you|只检索了您",
    pb.NOTE_KIND_QUOTES_ONLY: "No language model was used:|本次没有使用语言模型：",
    pb.NOTE_KIND_NO_MODEL: "No language model was used,|本次没有使用语言模型，",
    pb.NOTE_KIND_MODEL_FAILED: "The language model failed|语言模型在部分步骤中失败",
    pb.NOTE_KIND_BUDGET: "The work was cut short|.{2,4}预算已用尽",
    pb.NOTE_KIND_NO_LIMITS: "The research met no gap|研究过程中没有发现",
    pb.NOTE_KIND_EDITED: "The first version was made|第一版没有使用",
    pb.NOTE_KIND_RESEARCHED_SINCE: "More was researched|第一版之后",
    pb.NOTE_KIND_OTHER: "The sources fall short|The dated sources|The domain or date|Could not be searched"
    "|No general web|The answer was picked|No source states|The quote was picked|.*The sources do not give this"
    "|来源未达到|注明日期的|域名或日期|未能检索|没有配置通用|答案是按|来源没有直接|引文是按|.*来源中没有这项",
    # Any other item of a list is a gap. One that repeats the plan's words borrows none.
    pb.NOTE_KIND_GAP: "No source answers|The sources answer only|No relevant passage"
    "|没有来源回答|来源只部分|相关段落均未|.*(?:The answer that was found, |找到的答案是)“(.*)”"
    "|(?:Not settled by the passages read: |已读段落未能解答：)?(.*)",
}


def as_noted(name: str) -> str:
    return one_line(name, _LONGEST_NAME).replace("`", " ")


def noted_name(uri: str) -> str:
    return as_noted(shown_address(uri))


def note_of(sentence: pb.Sentence) -> pb.Note:
    """Its note, which has no kind if it is none. Only for the first release's reports is that told from the text."""
    if sentence.note.kind or sentence.check.method != pb.CHECK_METHOD_RECORD:
        return sentence.note
    kind, found = next((k, m) for k, opening in _FIRST_RELEASE.items() if (m := re.match(opening, sentence.text)))
    if kind in (pb.NOTE_KIND_GAP, pb.NOTE_KIND_QUERY) and sentence.layout != pb.LAYOUT_LIST_ITEM:
        return pb.Note(kind=pb.NOTE_KIND_OTHER)
    spans = [found.span(found.lastindex)] if found.lastindex else []
    if kind == pb.NOTE_KIND_DOCUMENTS:
        spans = [name.span() for name in re.finditer("`[^`]+`", sentence.text) if name[0] != "`minimum_tier`"]
    return pb.Note(kind=kind, borrowed=[pb.Span(start=start, end=end) for start, end in spans])


def planned_queries(run: pb.ResearchRun) -> set[str]:
    """Those made before anything was read. Any other may hold a source's headings."""
    planned = () if run.plan.draws_on_sources else (query.query for query in run.plan.queries)
    return {run.request.question, run.plan.question, *planned}


def renaming(rename: Callable[[str], str]) -> Rewording:
    return lambda kind, words: f"`{rename(words[1:-1])}`" if kind == pb.NOTE_KIND_DOCUMENTS else words


def hiding(hides: Callable[[str], bool], queries: Collection[str] | None) -> Rewording:
    """Takes out the names that `hides` picks and, if queries are given, all borrowed words but those."""
    without_names = renaming(lambda name: HIDDEN if hides(name) else name)
    kept = {one_line(query, _LONGEST_QUERY) for query in queries or ()}

    def reword(kind: pb.NoteKind.ValueType, words: str) -> str:
        stays = queries is None or kind == pb.NOTE_KIND_DOCUMENTS or words in kept
        return without_names(kind, words) if stays else HIDDEN

    return reword


def reword_note(sentence: pb.Sentence, reword: Rewording) -> str | None:
    """Its new Markdown, if it is a note and has changed."""
    old, new, text, position = note_of(sentence), pb.Note(), "", 0
    for span in old.borrowed:
        text += sentence.text[position : span.start]
        words, position = reword(old.kind, sentence.text[span.start : span.end]), span.end
        new.borrowed.add(start=len(text), end=len(text := text + words))
    if (text := text + sentence.text[position:]) == sentence.text:
        return None
    new.kind, sentence.text = old.kind, text
    sentence.note.CopyFrom(new)
    return "- " * (sentence.layout == pb.LAYOUT_LIST_ITEM) + escape(text)


def reword_notes(report: pb.Report, reword: Rewording, *, keep_offsets: bool = False) -> None:
    """The Markdown, and every sentence's place in it, are kept in step. To keep offsets, a note is padded."""
    markdown, texts, position, shift = report.markdown, [], 0, 0
    for sentence in report.sentences:
        start, end, was = sentence.markdown_start, sentence.markdown_end, sentence.text
        sentence.markdown_start += shift
        if shown := reword_note(sentence, reword):
            texts += [markdown[position:start], shown := shown.ljust((end - start) * keep_offsets)]
            position, shift = end, shift + len(shown) - (end - start)
            # The answer repeats the notes of its section, and the note on a field ends with that field's reason.
            report.answer = report.answer.replace(was, sentence.text)
            for confidence in (field.confidence for field in report.fields if not field.answered):
                if confidence.reason and was.endswith(confidence.reason):
                    confidence.reason = sentence.text[len(was) - len(confidence.reason) :] or HIDDEN
        sentence.markdown_end += shift
    report.markdown = "".join([*texts, markdown[position:]])
