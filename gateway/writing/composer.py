"""Numbers sentences, citations and references in reading order, and renders the report piece by piece."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._reports import markdown
from citewell._reports.addresses import shown_addresses
from citewell._reports.evidence import citation_of, place
from citewell._reports.mermaid import chart_block
from citewell._text.phrases import Phrases

from .charts import chart_of
from .checked import LABELS, NOTE, Checked
from .language import language_of
from .ratings import Ratings, of_section

_SOUND = (pb.VERDICT_SUPPORTED, pb.VERDICT_NO_CLAIM)
_WHOLE_LINES = (pb.LAYOUT_SUBHEADING, pb.LAYOUT_CODE, pb.LAYOUT_TABLE_HEADER, pb.LAYOUT_TABLE_ROW)


@dataclass(frozen=True)
class Piece:
    text: str
    part: pb.AnswerPart


class Composer:
    """The same input always gives the same pieces, and their texts, joined, are the report's Markdown."""

    def __init__(
        self, layout: pb.ReportLayout, sources: Sequence[pb.Source], findings: Iterable[pb.RatedFinding] = ()
    ) -> None:
        self._ratings = Ratings(findings)
        self._briefs = {brief.id: brief for brief in layout.sections}
        self._phrases = Phrases(layout.language)
        self._report = pb.Report(version=1, title=layout.title, language=layout.language, sources=sources)
        self._sources = {source.id: source for source in self._report.sources}
        self._references: list[pb.Source] = []
        self._citations: dict[tuple[str, int, int], pb.Citation] = {}
        self._first_stated_in: dict[str, str] = {}
        self._texts: list[str] = []
        self._length = 0
        self._previous: pb.Sentence | None = None
        self._previous_marks = ""
        self._in_list = False
        self._question = layout.question
        self._table: list[pb.Sentence] = []

    def start(self) -> list[Piece]:
        return [self._piece(markdown.heading(1, self._report.title), pb.AnswerPart())]

    def add(self, section_id: str, checked: Checked) -> list[Piece]:
        if checked.dropped:
            self._report.dropped.append(checked.check)
            return []
        # A heading waits for its first sentence, so that no section stands empty.
        pieces = [] if self._previous else [self._open_section(section_id)]
        if checked.draft.layout != pb.LAYOUT_TABLE_ROW:
            pieces += self._end_table(section_id)
        part = pb.AnswerPart(section_id=section_id)
        sentence = self._sentence(checked, part)
        text = self._render(sentence, checked.draft)
        part.sentence.CopyFrom(sentence)
        if self._table or sentence.layout == pb.LAYOUT_TABLE_HEADER:
            self._table.append(sentence)
        self._report.sections[-1].sentence_ids.append(sentence.id)
        return [*pieces, self._piece(text, part)]

    def end_section(self, section_id: str) -> list[Piece]:
        pieces = self._end_table(section_id)
        if self._previous is None and (note := self._briefs[section_id].note_if_empty):
            pieces = self.add(section_id, Checked(pb.Draft(text=note), NOTE))
        elif self._previous is None and any(brief.parent_id == section_id for brief in self._briefs.values()):
            pieces = [self._open_section(section_id)]
        self._previous, self._previous_marks, self._in_list = None, "", False
        return pieces

    def finish(self) -> list[Piece]:
        return [self._piece(reference_list(self._report, self._phrases), pb.AnswerPart())]

    def report(self, confidence: pb.Confidence, answered: bool) -> pb.Report:
        report = pb.Report(markdown="".join(self._texts), confidence=confidence)
        report.MergeFrom(self._report)
        report.answered = answered and bool(report.citations)
        report.answer = opening_answer(report) if report.answered else ""
        report.disputed = is_disputed(report)
        report.language = language_of(report, report.language)
        sentences = {sentence.id: sentence for sentence in report.sentences}
        for section in report.sections:
            if own := of_section([sentences[id_] for id_ in section.sentence_ids], self._phrases):
                section.confidence.CopyFrom(confidence if section.role == pb.SECTION_ROLE_ANSWER else own)
        return report

    def _piece(self, text: str, part: pb.AnswerPart) -> Piece:
        self._texts.append(text)
        self._length += len(text)
        return Piece(text, part)

    def _end_table(self, section_id: str) -> list[Piece]:
        """The chart of the table that has just ended, if there is one and it can be drawn."""
        table, self._table = self._table, []
        id_ = f"chart{len(self._report.charts) + 1}"
        asked = f"{self._question} {self._briefs[section_id].heading}"
        if not table or not (chart := chart_of(table, id_, asked, self._phrases)):
            return []
        self._report.charts.append(chart)
        return [self._piece(f"\n\n{chart_block(chart)}", pb.AnswerPart(section_id=section_id, chart=chart))]

    def _open_section(self, section_id: str) -> Piece:
        brief = self._briefs[section_id]
        self._report.sections.add(id=brief.id, heading=brief.heading, role=brief.role, parent_id=brief.parent_id)
        heading = markdown.heading(3 if brief.parent_id else 2, brief.heading)
        return self._piece(f"\n\n{heading}", pb.AnswerPart(section_id=section_id))

    def _sentence(self, checked: Checked, part: pb.AnswerPart) -> pb.Sentence:
        draft = checked.draft
        sentence = self._report.sentences.add(
            id=f"s{len(self._report.sentences) + 1}",
            text=draft.text,
            kind=pb.SENTENCE_KIND_CONNECTIVE,
            citation_ids=dict.fromkeys(self._cite(quote, part) for quote in draft.quotes),
            check=checked.check,
            layout=self._layout(draft),
            step=draft.step,
            cells=draft.cells,
            code_language=draft.code_language,
            formulas=draft.formulas,
            confidence=self._ratings.of_sentence(draft.quotes),
        )
        if draft.quotes and draft.inference:
            sentence.kind = pb.SENTENCE_KIND_INFERENCE
            premises = (self._first_stated_in.get(citation_id) for citation_id in sentence.citation_ids)
            sentence.premise_ids.extend(dict.fromkeys(filter(None, premises)))
        elif draft.quotes:
            sentence.kind = pb.SENTENCE_KIND_FACT
            for citation_id in sentence.citation_ids:
                self._first_stated_in.setdefault(citation_id, sentence.id)
        return sentence

    def _layout(self, draft: pb.Draft) -> pb.Layout.ValueType:
        line_is_open = self._previous is not None and self._previous.layout not in _WHOLE_LINES
        if draft.layout == pb.LAYOUT_INLINE and not line_is_open:
            return pb.LAYOUT_PARAGRAPH
        return draft.layout or pb.LAYOUT_PARAGRAPH

    def _cite(self, quote: pb.Quote, part: pb.AnswerPart) -> str:
        source = self._sources[quote.source_id]
        if not source.reference_number:
            self._references.append(source)
            source.reference_number = len(self._references)
            part.sources.append(source)
        if place(quote) not in self._citations:
            citation = self._citations[place(quote)] = citation_of(quote)
            citation.id = f"c{len(self._citations)}"
            self._report.citations.append(citation)
            part.citations.append(citation)
        return self._citations[place(quote)].id

    def _render(self, sentence: pb.Sentence, draft: pb.Draft) -> str:
        places = [(self._sources[quote.source_id].reference_number, quote.page) for quote in draft.quotes]
        cited = markdown.marks(places, self._phrases)
        # Code needs no lead-in of ours when the sentence before it names the same source.
        introduced = sentence.layout == pb.LAYOUT_CODE and cited in self._previous_marks
        text = markdown.separator(self._previous, sentence, in_list=self._in_list)
        sentence.markdown_start = self._length + len(text)
        nested = bool(self._report.sections[-1].parent_id)
        text += markdown.sentence_text(sentence, "" if introduced else cited, self._phrases, nested=nested)
        sentence.markdown_end = self._length + len(text)
        self._previous, self._previous_marks = sentence, cited
        if sentence.layout != pb.LAYOUT_INLINE:
            self._in_list = sentence.layout == pb.LAYOUT_LIST_ITEM
        return text


def reference_list(report: pb.Report, phrases: Phrases) -> str:
    """The end of a report's Markdown."""
    cited = sorted((each for each in report.sources if each.reference_number), key=lambda each: each.reference_number)
    names = shown_addresses(cited)
    blocks = [markdown.reference(source, phrases, names[source.id]) for source in cited]
    if any(sentence.kind == pb.SENTENCE_KIND_INFERENCE for sentence in report.sentences):
        blocks.append(phrases("reference.inference"))
    if blocks:
        blocks.insert(0, markdown.heading(2, phrases("heading.references")))
    return "".join(f"\n\n{block}" for block in blocks) + "\n"


def opening_answer(report: pb.Report) -> str:
    """Many callers show nothing else, so it keeps the warnings that stand beside it in the Markdown."""
    say, opening = Phrases(report.language), _opening(report)
    said = (
        f"{sentence.text}:" if sentence.layout in LABELS else sentence.text
        for sentence in opening
        if sentence.check.verdict in _SOUND and sentence.check.method != pb.CHECK_METHOD_RECORD
    )
    before = _notes(opening) & {say("note.false_premise")}
    after = [say("why.disputed")] if is_disputed(report) else []
    return " ".join([*before, *said, *after])


def is_disputed(report: pb.Report) -> bool:
    """Read from the opening's own notes, so that it agrees with the Markdown of every version."""
    say = Phrases(report.language)
    return report.answered and bool(_notes(_opening(report)) & {say("note.disputed"), say("why.disputed")})


def _notes(sentences: Iterable[pb.Sentence]) -> set[str]:
    return {sentence.text for sentence in sentences if sentence.check.method == pb.CHECK_METHOD_RECORD}


def _opening(report: pb.Report) -> list[pb.Sentence]:
    ids = {i for s in report.sections if s.role == pb.SECTION_ROLE_ANSWER for i in s.sentence_ids}
    return [sentence for sentence in report.sentences if sentence.id in ids]
