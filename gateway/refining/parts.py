"""A report as a flat list of parts, each with the very characters that it has in the Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from citewell import v1 as pb
from citewell._reports.evidence import citation_of

from ..writing import Checked
from ..writing.checked import LABELS

PROSE = (pb.LAYOUT_PARAGRAPH, pb.LAYOUT_INLINE, pb.LAYOUT_LIST_ITEM)
ROWS = (pb.LAYOUT_TABLE_HEADER, pb.LAYOUT_TABLE_ROW)
TITLE = "title"
SEARCHING = (pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH, pb.REFINE_ACTION_VERIFY, pb.REFINE_ACTION_NEW_TASK)

_HEADING = re.compile(r"^(#{1,6}) .*", re.MULTILINE)
_CHART = re.compile(r"\s*(```mermaid\n.*?\n```)", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Part:
    # The same in every version that has the part. Empty for a new one.
    key: str = ""
    # Its Markdown, and the space before that. Empty for a part that is new or changed.
    shown: str = ""
    gap: str = field(default="", compare=False)


@dataclass(frozen=True, kw_only=True)
class Heading(Part):
    """The title, at level 1, or the opening of a section."""

    text: str
    level: int = 2
    section: pb.Section = field(default_factory=lambda: pb.Section(role=pb.SECTION_ROLE_BODY), compare=False)


@dataclass(frozen=True, kw_only=True)
class Line(Part):
    """A sentence, less what depends on its neighbours: its offsets and premises."""

    sentence: pb.Sentence
    citations: Sequence[pb.Citation] = ()

    @property
    def layout(self) -> pb.Layout.ValueType:
        return self.sentence.layout

    @property
    def is_claim(self) -> bool:
        return self.sentence.kind != pb.SENTENCE_KIND_CONNECTIVE

    def edited(self) -> "Line":
        """A copy whose sentence may be changed, and which will be rendered anew."""
        sentence = pb.Sentence()
        sentence.CopyFrom(self.sentence)
        return replace(self, sentence=sentence, shown="")

    def laid_out(self, layout: pb.Layout.ValueType, step: int = 0) -> "Line":
        if (layout, step) == (self.layout, self.sentence.step):
            return self
        line = self.edited()
        line.sentence.layout, line.sentence.step = layout, step
        return line


@dataclass(frozen=True, kw_only=True)
class Picture(Part):
    """The chart of the table above it."""

    chart: pb.Chart


@dataclass
class Edit:
    """What a refinement makes of the version that it started from."""

    parts: list[Part]
    # Parts that it leaves alone, but without which it would make no sense.
    rests_on: Sequence[str] = ()
    sources: Sequence[pb.Source] = ()
    dropped: Sequence[pb.Check] = ()
    warnings: Sequence[pb.Warning] = ()
    summary: str = ""


def nothing_changed(edit: Edit, why: str) -> Edit:
    warning = pb.Warning(reason="NOTHING_CHANGED", message=why)
    return replace(edit, warnings=[*edit.warnings, warning], summary="The text is as it was.")


def parts_of(report: pb.Report) -> list[Part]:
    """All but the reference list."""
    text = report.markdown
    sentences = {sentence.id: sentence for sentence in report.sentences}
    citations = {citation.id: citation for citation in report.citations}
    charts = {chart.after_sentence_id: chart for chart in report.charts}
    parts: list[Part] = []
    position = 0

    def add(part: Part, start: int, end: int) -> None:
        nonlocal position
        parts.append(replace(part, gap=text[position:start], shown=text[start:end]))
        position = end

    def add_heading(key: str, heading: str, section: pb.Section) -> None:
        if found := _HEADING.search(text, position):
            add(Heading(key=key, text=heading, level=len(found[1]), section=section), *found.span())

    add_heading(TITLE, report.title, pb.Section())
    for section in report.sections:
        add_heading(f"section {section.id}", section.heading, section)
        for sentence in map(sentences.__getitem__, section.sentence_ids):
            cited = [citations[id_] for id_ in sentence.citation_ids]
            line = Line(key=sentence.id, sentence=sentence, citations=cited).edited()
            for name in ("markdown_start", "markdown_end", "premise_ids"):
                line.sentence.ClearField(name)
            add(line, sentence.markdown_start, sentence.markdown_end)
            if sentence.id in charts and (found := _CHART.match(text, position)):
                add(Picture(key=f"chart {charts[sentence.id].id}", chart=charts[sentence.id]), *found.span(1))
    return parts


def lines_in(parts: Iterable[Part]) -> list[Line]:
    return [part for part in parts if isinstance(part, Line)]


def new_line(checked: Checked, confidence: pb.Confidence | None = None) -> Line:
    draft = checked.draft
    claims = (checked.check.verdict != pb.VERDICT_NO_CLAIM and draft.layout not in LABELS) or bool(draft.quotes)
    kind = pb.SENTENCE_KIND_INFERENCE if draft.quotes and draft.inference else pb.SENTENCE_KIND_FACT
    sentence = pb.Sentence(
        text=draft.text,
        kind=kind if claims else pb.SENTENCE_KIND_CONNECTIVE,
        check=checked.check,
        layout=draft.layout or pb.LAYOUT_PARAGRAPH,
        step=draft.step,
        cells=draft.cells,
        code_language=draft.code_language,
        formulas=draft.formulas,
        confidence=confidence,
    )
    return Line(sentence=sentence, citations=[citation_of(quote) for quote in draft.quotes])


def place_of(citation: pb.Citation) -> tuple[str, int, int]:
    return citation.source_id, citation.start, citation.end


def end_of_block(parts: Sequence[Part], index: int) -> int:
    """Where a new paragraph can go: after the paragraph, list or table, with the code or chart that it leads to."""
    going_on = (pb.LAYOUT_INLINE, pb.LAYOUT_LIST_ITEM, pb.LAYOUT_TABLE_ROW, pb.LAYOUT_CODE)
    for end in range(index + 1, len(parts)):
        before, part = parts[end - 1], parts[end]
        if isinstance(part, Line) and isinstance(before, Line) and before.layout != pb.LAYOUT_CODE:
            if part.layout in going_on or before.sentence.text.endswith((":", "：")):
                continue
        elif isinstance(part, Picture) or (
            isinstance(part, Line) and (part.sentence.step > 1 or part.layout == pb.LAYOUT_CODE)
        ):
            continue
        return end
    return len(parts)


def heading_above(parts: Sequence[Part], index: int) -> Heading:
    return next(part for part in reversed(parts[: index + 1]) if isinstance(part, Heading))
