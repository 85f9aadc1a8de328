"""Makes the next version from its parts. A part that has not changed keeps its characters, its id and its marks."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from citewell import v1 as pb
from citewell._reports import markdown
from citewell._reports.mermaid import chart_block
from citewell._text.phrases import Phrases

from ..writing import Piece
from ..writing.charts import chart_of
from ..writing.composer import is_disputed, opening_answer, reference_list
from ..writing.ratings import of_section
from .parts import PROSE, ROWS, TITLE, Edit, Heading, Line, Part, Picture, lines_in, parts_of, place_of

_OPEN_LINES = (*PROSE, pb.LAYOUT_RUN_IN_HEADING)


def next_version(latest: pb.Report, parts: Sequence[Part], edit: Edit) -> tuple[pb.Report, list[Piece]]:
    """The report, and a piece for each part of it that is new or changed."""
    keys = [part.key for part in parts if part.key]
    if len(keys) != len(set(keys)):
        raise ValueError("An edit holds one part twice.")
    splicer = _Splicer(latest, parts, edit)
    for part in parts:
        if isinstance(part, Heading):
            splicer.add_heading(part)
        elif isinstance(part, Line):
            splicer.add_line(part)
        elif isinstance(part, Picture):
            splicer.add_picture(part)
    return splicer.finish(), splicer.pieces


class _Splicer:
    def __init__(self, latest: pb.Report, parts: Sequence[Part], edit: Edit) -> None:
        self.pieces: list[Piece] = []
        self._latest, self._say = latest, Phrases(latest.language)
        self._old = parts_of(latest)
        self._used_to_follow = {part.key: before.key for before, part in pairwise(self._old)}
        self._report = report = pb.Report()
        report.CopyFrom(latest)
        for name in ("sentences", "sections", "citations", "charts"):
            report.ClearField(name)
        report.version += 1
        report.dropped.extend(edit.dropped)
        self._sources = self._admit(edit.sources, lines_in(parts))
        self._last_number = max((source.reference_number for source in latest.sources), default=0)
        self._known = {place_of(citation): citation for citation in latest.citations}
        self._cited: dict[str, pb.Citation] = {}
        self._first_stated_in: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._texts: list[str] = []
        self._length = self._streamed_to = 0
        # The key of the part before, if that part is as it was.
        self._untouched = ""
        self._table: list[pb.Sentence] = []
        self._table_changed = False
        self._previous: pb.Sentence | None = None
        self._previous_marks, self._in_list, self._parent_id = "", False, ""

    def add_heading(self, part: Heading) -> None:
        self._end_table()
        shown = part.shown or markdown.heading(part.level, part.text)
        self._previous, self._previous_marks, self._in_list = None, "", False
        section_id = ""
        if part.key == TITLE:
            self._report.title = part.text
        else:
            section = self._report.sections.add()
            section.CopyFrom(part.section)
            section.id = section_id = section.id or self._new_id("h")
            section.heading, section.parent_id = part.text, self._parent_id if part.level > 2 else ""
            del section.sentence_ids[:]
            self._parent_id = section.parent_id or section.id
        self._write(part, "\n\n" if self._texts else "", shown, pb.AnswerPart(section_id=section_id))

    def add_line(self, line: Line) -> None:
        line = self._fitted(line)
        if line.layout != pb.LAYOUT_TABLE_ROW:
            self._end_table()
        section = self._report.sections[-1]
        told = pb.AnswerPart(section_id=section.id)
        sentence = self._report.sentences.add()
        sentence.CopyFrom(line.sentence)
        sentence.id = line.key or self._new_id("s")
        sentence.citation_ids[:] = dict.fromkeys(self._cite(citation, told) for citation in line.citations)
        self._link_premises(sentence)
        section.sentence_ids.append(sentence.id)
        if line.layout == pb.LAYOUT_TABLE_HEADER:
            self._table, self._table_changed = [sentence], not line.shown
        elif line.layout == pb.LAYOUT_TABLE_ROW and self._table:
            self._table.append(sentence)
            self._table_changed |= not self._is_in_place(line)
        places = [(self._sources[each.source_id].reference_number, each.page) for each in line.citations]
        cited = markdown.marks(places, self._say)
        introduced = sentence.layout == pb.LAYOUT_CODE and cited in self._previous_marks
        if line.shown.startswith("```") and not introduced and not self._is_in_place(line):
            # The sentence that named its source is gone.
            line = line.edited()
        nested = bool(section.parent_id)
        shown = line.shown or markdown.sentence_text(sentence, "" if introduced else cited, self._say, nested=nested)
        self._write(line, markdown.separator(self._previous, sentence, in_list=self._in_list), shown, told)
        sentence.markdown_start, sentence.markdown_end = self._length - len(shown), self._length
        told.sentence.CopyFrom(sentence)
        self._previous, self._previous_marks = sentence, cited
        if sentence.layout != pb.LAYOUT_INLINE:
            self._in_list = sentence.layout == pb.LAYOUT_LIST_ITEM

    def add_picture(self, part: Picture) -> None:
        if self._table and not self._table_changed and self._is_in_place(part):
            self._table = []
            self._draw(part)
        else:
            self._table_changed = True
            self._end_table(part.chart.id)

    def finish(self) -> pb.Report:
        self._end_table()
        report, latest = self._report, self._latest
        for_fields = {id_ for field in report.fields for id_ in field.citation_ids}
        cited = {citation.source_id for citation in self._cited.values()}
        report.citations.extend(self._cited.values())
        report.citations.extend(each for each in latest.citations if each.id in for_fields - self._cited.keys())
        for source in report.sources:
            source.reference_number *= source.id in cited
        ending = reference_list(report, self._say)
        if ending == reference_list(latest, self._say):
            ending = latest.markdown[sum(len(part.gap + part.shown) for part in self._old) :]
        report.markdown = "".join([*self._texts, ending])
        report.answered = latest.answered and bool(report.citations)
        report.disputed = is_disputed(report)
        # A short answer is not the opening's text, and stays.
        if latest.answer == opening_answer(latest) or not report.answered:
            report.answer = opening_answer(report) if report.answered else ""
        sentences = {sentence.id: sentence for sentence in report.sentences}
        for section in report.sections:
            section.ClearField("confidence")
            if own := of_section([sentences[id_] for id_ in section.sentence_ids], self._say):
                section.confidence.CopyFrom(report.confidence if section.role == pb.SECTION_ROLE_ANSWER else own)
        return report

    def _end_table(self, chart_id: str = "") -> None:
        """A table that is new or changed gets the chart that its figures now give, if any."""
        table, self._table = self._table, []
        if table and self._table_changed and (chart := chart_of(table, chart_id, self._latest.title, self._say)):
            chart.id = chart_id or self._new_id("chart")
            self._draw(Picture(chart=chart))

    def _draw(self, part: Picture) -> None:
        self._report.charts.append(part.chart)
        told = pb.AnswerPart(section_id=self._report.sections[-1].id, chart=part.chart)
        self._write(part, "\n\n", part.shown or chart_block(part.chart), told)
        self._previous = None

    def _admit(self, offered: Sequence[pb.Source], lines: Sequence[Line]) -> dict[str, pb.Source]:
        """A source stays listed once it is, because a run keeps the snapshots of the sources that it lists."""
        needed = {citation.source_id for line in lines for citation in line.citations}
        needed |= {line.sentence.verification.quote.source_id for line in lines}
        needed |= {quote.source_id for line in lines for quote in line.sentence.verification.other_quotes}
        sources = {source.id: source for source in self._report.sources}
        for source in offered:
            if source.id in needed and source.id not in sources:
                sources[source.id] = self._report.sources.add()
                sources[source.id].CopyFrom(source)
                sources[source.id].reference_number = 0
        return sources

    def _fitted(self, line: Line) -> Line:
        """A sentence cannot go on from a heading or from code, nor a row stand without its table."""
        before = self._previous.layout if self._previous else None
        if line.layout == pb.LAYOUT_INLINE and before not in _OPEN_LINES:
            return line.laid_out(pb.LAYOUT_PARAGRAPH)
        fits = before in ROWS and bool(self._table) and len(line.sentence.cells) == len(self._table[0].cells)
        if line.layout == pb.LAYOUT_TABLE_ROW and not fits and not self._is_in_place(line):
            line = line.laid_out(pb.LAYOUT_LIST_ITEM)
            del line.sentence.cells[:]
        return line

    def _is_in_place(self, part: Part) -> bool:
        return bool(part.shown) and self._used_to_follow.get(part.key) == self._untouched

    def _cite(self, offered: pb.Citation, told: pb.AnswerPart) -> str:
        source = self._sources[offered.source_id]
        if not source.reference_number:
            source.reference_number = self._last_number = self._last_number + 1
            told.sources.append(source)
        if (citation := self._known.get(place_of(offered))) is None:
            citation = self._known[place_of(offered)] = pb.Citation()
            citation.CopyFrom(offered)
            citation.id = self._new_id("c")
            told.citations.append(citation)
        self._cited.setdefault(citation.id, citation)
        return citation.id

    def _link_premises(self, sentence: pb.Sentence) -> None:
        if sentence.kind == pb.SENTENCE_KIND_INFERENCE:
            sentence.premise_ids[:] = dict.fromkeys(filter(None, map(self._first_stated_in.get, sentence.citation_ids)))
        else:
            for citation_id in sentence.citation_ids:
                self._first_stated_in.setdefault(citation_id, sentence.id)

    def _write(self, part: Part, gap: str, shown: str, told: pb.AnswerPart) -> None:
        gap = part.gap if self._is_in_place(part) else gap
        self._texts += [gap, shown]
        self._length += len(gap) + len(shown)
        self._untouched = part.key if part.shown else ""
        if not part.shown:
            # A piece that does not go on from the piece before still reads as a paragraph in the stream.
            follows = bool(self.pieces) and self._streamed_to == self._length - len(gap + shown)
            self.pieces.append(Piece((gap if follows else "\n\n" * bool(self.pieces)) + shown, told))
            self._streamed_to = self._length

    def _new_id(self, letter: str) -> str:
        """It names its version, so no id ever means two things."""
        self._counts[letter] += 1
        return f"v{self._report.version}{letter}{self._counts[letter]}"
