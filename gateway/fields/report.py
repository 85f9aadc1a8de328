"""The report of a filled schema: each value, followed by the quotes that it rests on."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean

from google.protobuf.json_format import ParseDict

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._server.budgets import Bound
from citewell._text.phrases import Phrases
from citewell.errors import one_line

from ..researching.ranking import fuse
from ..writing import Checked, Composer
from ..writing.checked import NOTE
from ..writing.cut_short import cut_short_note
from ..writing.outage import outage_limit, outage_notice
from ..writing.quoting import quoted
from .form import Form, Leaf
from .quotes import quoted_chain

_ANSWER, _LIMITS = "answer", "limits"
_LONGEST_LINE = 300
_PARTS = ("score", "coverage", "evidence_quality", "credibility", "cross_validation")


class FieldReport:
    def __init__(
        self,
        plan: pb.Plan,
        form: Form,
        research: Sequence[pb.FieldResearch],
        cut_by: Bound | None = None,
        *,
        model_down: bool = False,
    ) -> None:
        self._say = Phrases(plan.language)
        filled = [leaf for leaf in form.leaves if leaf.value is not None]
        rated = [finding for found in research for finding in found.assessment.findings]
        composer = Composer(self._layout(plan), _sources(research), rated)
        self.pieces = composer.start()
        limits = [*([cut_short_note(cut_by, self._say)] if cut_by else []), *self._gaps(form.leaves)]
        values = list(self._values(filled))
        if model_down:
            values, limits = [outage_notice(self._say), *values], [outage_limit(self._say), *limits]
        for section, lines in ((_ANSWER, values), (_LIMITS, limits)):
            self.pieces += [piece for line in lines for piece in composer.add(section, line)]
            self.pieces += composer.end_section(section)
        self.pieces += composer.finish()

        confidences = [self._confidence(leaf) for leaf in form.leaves]
        self.report = composer.report(self._overall(confidences, len(filled)), bool(filled))
        self.report.answer = "; ".join(map(_stated, filled))
        ParseDict(form.output, self.report.output)
        ids = {(each.source_id, each.start, each.end): each.id for each in self.report.citations}
        for leaf, confidence in zip(form.leaves, confidences, strict=True):
            self.report.fields.add(
                pointer=leaf.pointer,
                question=leaf.question,
                answered=leaf.value is not None,
                citation_ids=dict.fromkeys(ids[place(quote)] for link in _chain(leaf) for quote in link.quotes),
                confidence=confidence,
            )

    def _layout(self, plan: pb.Plan) -> pb.ReportLayout:
        sections = [
            pb.SectionBrief(id=id_, heading=self._say(f"heading.{id_}"), role=role)
            for id_, role in ((_ANSWER, pb.SECTION_ROLE_ANSWER), (_LIMITS, pb.SECTION_ROLE_LIMITS))
        ]
        title = one_line(plan.question, _LONGEST_LINE)
        return pb.ReportLayout(question=plan.question, title=title, language=plan.language, sections=sections)

    def _values(self, filled: Sequence[Leaf]) -> Iterator[Checked]:
        if not filled:
            yield _note(self._say("note.unanswered"), pb.LAYOUT_PARAGRAPH)
        # The items of an array share their quotes.
        for _, group in groupby(filled, key=lambda leaf: leaf.question):
            leaf, *others = group
            yield _note("; ".join(map(_stated, (leaf, *others))), pb.LAYOUT_RUN_IN_HEADING)
            yield from quoted_chain(_chain(leaf, *others))
            for quote in (quote for link in leaf.basis[-1].round.answer.chain for quote in link.contradicting):
                yield _note(self._say("why.disputed"), pb.LAYOUT_INLINE)
                yield quoted(quote)

    def _gaps(self, leaves: Sequence[Leaf]) -> Iterator[Checked]:
        for leaf in leaves:
            if leaf.value is None:
                yield _note(f"{_name(leaf)}{self._why_null(leaf)}", pb.LAYOUT_LIST_ITEM)

    def _why_null(self, leaf: Leaf) -> str:
        if leaf.misfit:
            return self._say("field.mismatch", answer=one_line(leaf.misfit, _LONGEST_LINE))
        return leaf.ambiguity or self._say("field.missing")

    def _confidence(self, leaf: Leaf) -> pb.Confidence:
        if leaf.value is None:
            return pb.Confidence(reason=self._why_null(leaf))
        confidence = pb.Confidence()
        confidence.CopyFrom(leaf.basis[-1].assessment.confidence)
        confidence.score = round(math.prod(found.assessment.confidence.score for found in leaf.basis), 4)
        return confidence

    def _overall(self, confidences: Sequence[pb.Confidence], filled: int) -> pb.Confidence:
        overall = pb.Confidence(reason=self._say("field.overall", filled=filled, fields=len(confidences)))
        for part in _PARTS:
            setattr(overall, part, round(fmean(getattr(each, part) for each in confidences), 4))
        return overall


def _sources(research: Sequence[pb.FieldResearch]) -> list[pb.Source]:
    sources = {source.id: source for found in research for source in found.round.sources}
    return [sources[id_] for id_ in fuse([source.id for source in found.round.sources] for found in research)]


def _chain(*leaves: Leaf) -> list[pb.Finding]:
    research = [found for leaf in leaves if leaf.value is not None for found in leaf.basis]
    return [link for found in research for link in found.round.answer.chain]


def _name(leaf: Leaf) -> str:
    return f"{one_line(leaf.pointer[1:], _LONGEST_LINE)}: " if leaf.pointer else ""


def _stated(leaf: Leaf) -> str:
    return _name(leaf) + (leaf.value if isinstance(leaf.value, str) else json.dumps(leaf.value))


def _note(text: str, layout: pb.Layout.ValueType) -> Checked:
    return Checked(pb.Draft(text=text, layout=layout), NOTE)
