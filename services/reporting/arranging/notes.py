"""What a report says about the run itself. Code writes it, from the record."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from citewell import v1 as pb
from citewell._reports.addresses import shown_address
from citewell._reports.evidence import copy_group, quotes_in
from citewell._reports.markdown import standing
from citewell._reports.notes import HIDDEN
from citewell._reports.vocabulary import Vocabulary, split_gap
from citewell._server.budgets import ending_model_calls
from citewell._server.limits import ANSWERED_COVERAGE
from citewell._server.outage import outage_in
from citewell._server.privacy import is_private
from citewell._text.grounding import evidence_text
from citewell._text.language import detect_language, primary
from citewell._text.markup import quote_text, table_cells
from citewell._text.phrases import Phrases
from citewell._text.terms import terms
from citewell.errors import one_line

_MOST_NAMED = 5
_MOST_GAPS = 6
_OLD = 0.5
# The names of files that could not be read at all are for whoever uploaded them, not for a report's readers.
_UNREAD = ("FILE_PARTIAL", "PAGE_")


class Record:
    def __init__(self, request: pb.ArrangeReportRequest, used: Sequence[pb.Finding], *, extractive: bool) -> None:
        self._request, self._used, self._extractive = request, used, extractive
        self._say = Phrases(request.plan.language)
        self._quotes = [quote for finding in used for quote in (*finding.quotes, *finding.agreeing)]
        opposing = [quote for finding in used for quote in finding.contradicting]
        cited = {quote.source_id for quote in (*self._quotes, *opposing)}
        self._voices = {copy_group(source) for source in request.sources if source.id in cited}
        self._reasons = {warning.reason for warning in request.run_warnings}

    def opening(self, lead: Sequence[pb.Finding]) -> list[pb.Draft]:
        lines = []
        if not self._request.assessment.answered:
            lines += [self._say("note.unanswered"), *([self._say("note.unanswered_but")] if self._used else [])]
        if any(finding.refutes_premise for finding in lead):
            lines.append(self._say("note.false_premise"))
        if any(finding.contradicting for finding in lead[:1]):
            lines.append(self._say("note.disputed"))
        if self._extractive and self._quotes and self._quotes_are_foreign():
            lines.append(self._say("note.untranslated"))
        notes = [_note(line, pb.LAYOUT_INLINE if n else pb.LAYOUT_PARAGRAPH) for n, line in enumerate(lines)]
        return [_note(self._say("note.model_down")), *notes] if outage_in(self._request.run_warnings) else notes

    def method(self, *, academic: bool) -> list[pb.SectionBrief]:
        """A scholar always wants it; anyone wants it when nothing was found."""
        request, say = self._request, self._say
        if request.assessment.answered and not academic:
            return []
        queries = list(dict.fromkeys(one_line(query.query, 200) for query in request.queries))
        summary = say(
            "note.method",
            queries=say.count("query", len(queries)),
            rounds=say.count("round", request.rounds),
            read=say.count("source", len(request.sources)),
        )
        lines = [_note(summary), _note(say("note.queries"), pb.LAYOUT_INLINE)]
        shown = {one_line(each.query, 200): None for each in request.queries if self._may_print(each.query)}
        lines += _listed(say("mark.quoted", text=query) for query in (*shown, *[HIDDEN] * (len(shown) < len(queries))))
        return [self._section("method" if academic else "looked_for", pb.SECTION_ROLE_METHOD, lines)]

    def disagreements(self) -> list[pb.SectionBrief]:
        """Both sides in their own words, so that no writer can smooth a dispute over."""
        sources = {source.id: source for source in self._request.sources}
        lines = []
        for finding in {finding.id: finding for finding in self._used if finding.contradicting}.values():
            opposed = set(terms(finding.contradicting[0].text))
            own = max(finding.quotes, key=lambda quote: len(opposed.intersection(terms(quote.text))))
            for quote in (own, *finding.contradicting):
                source = sources.get(quote.source_id, pb.Source())
                label = f"{one_line(source.title, 100)} ({standing(source, self._say)})"
                lines += [_note(label, pb.LAYOUT_RUN_IN_HEADING), _quoted(quote)]
        return [self._section("disagreement", pb.SECTION_ROLE_DISAGREEMENT, lines)] if lines else []

    def limits(self) -> pb.SectionBrief:
        lines = list(
            dict.fromkeys([*list(self._open_questions())[:_MOST_GAPS], *self._weaknesses(), *self._failures()])
        )
        return self._section("limits", pb.SECTION_ROLE_LIMITS, _listed(lines or [self._say("note.no_limits")]))

    def confidence(self) -> pb.SectionBrief:
        confidence, say = self._request.assessment.confidence, self._say
        level = "high" if confidence.score >= 0.75 else "moderate" if confidence.score >= 0.5 else "low"
        lines = [_note(say("confidence.score", level=say(f"confidence.{level}"), score=confidence.score))]
        if self._used:
            parts = say(
                "confidence.parts",
                coverage=confidence.coverage,
                quality=confidence.evidence_quality,
                credibility=confidence.credibility,
                cross_validation=confidence.cross_validation,
                recency=f"{confidence.recency:.2f}"
                if confidence.HasField("recency")
                else say("confidence.not_counted"),
            )
            lines.append(_note(parts, pb.LAYOUT_INLINE))
            if not confidence.calibrated:
                lines.append(_note(say("confidence.uncalibrated"), pb.LAYOUT_INLINE))
        return self._section("confidence", pb.SECTION_ROLE_CONFIDENCE, lines)

    def _section(self, name: str, role: pb.SectionRole.ValueType, lines: Sequence[pb.Draft]) -> pb.SectionBrief:
        return pb.SectionBrief(id=name, heading=self._say(f"heading.{name}"), role=role, notes=lines)

    def _quotes_are_foreign(self) -> bool:
        # Names, figures and units look alike in every language.
        wordless = (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_TERM, pb.BLOCK_KIND_TABLE)
        prose = [quote.text for quote in self._quotes if quote.kind not in wordless]
        return sum(detect_language(text) != primary(self._request.plan.language) for text in prose) * 2 > len(prose)

    def _open_questions(self) -> Iterator[str]:
        coverage = {entry.sub_question_id: entry for entry in self._request.coverage}
        with_findings = {finding.sub_question_id for finding in self._request.findings}
        parts, answer = self._request.plan.sub_questions, self._request.answer
        has_answer = bool(answer.text) and self._request.assessment.answered
        # The asker needs these names to choose among them. A bundle and a deletion take them out.
        rivals = answer.gaps[:1] if answer.ambiguous else []
        for part in parts:
            entry = coverage.get(part.id, pb.Coverage())
            gaps = [gap for gap in entry.gaps if gap in rivals or self._may_print(split_gap(gap, self._say)[1])]
            yield from gaps
            is_open = not entry.gaps and entry.score < ANSWERED_COVERAGE and not part.background
            if is_open or len(gaps) < len(entry.gaps):
                key = "gap.partly" if part.id in with_findings or has_answer else "gap.nothing"
                yield self._say(key, question=one_line(part.question, 300))

    def _may_print(self, text: str) -> bool:
        """Gaps and later queries are drawn from all that was read, of which a report cites only part."""
        return not any(map(is_private, self._request.sources)) or self._vocabulary.has(text)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        request = self._request
        public = {source.id for source in request.sources if not is_private(source)}
        quotes = [quote for finding in request.findings for quote in quotes_in(finding) if quote.source_id in public]
        # A short answer's chain is cited whole. Which other findings will be is for their writer to say.
        cited = [quote for finding in self._used for quote in finding.quotes] if request.HasField("answer") else []
        return Vocabulary(request.plan, [evidence_text(quotes), *(quote.text for quote in cited)])

    def _weaknesses(self) -> Iterator[str]:
        gate, confidence, say = self._request.gate, self._request.assessment.confidence, self._say
        if gate.applies and not gate.passed:
            yield say(
                "note.gate",
                sources=gate.sources,
                strong=gate.strong_sources,
                sources_required=gate.sources_required,
                strong_required=gate.strong_sources_required,
            )
        if len(self._voices) == 1:
            yield say("note.one_source")
        if confidence.HasField("recency") and confidence.recency <= _OLD:
            yield say("note.old")
        if not gate.applies:
            yield say("note.own_sources")
        # A model may have done some of the work, and the gateway tells of the budget.
        if ending_model_calls(self._request.run_warnings):
            return
        if self._extractive and not self._request.assessment.answered:
            yield say("note.by_words")
        elif self._extractive and self._used:
            yield say("note.extractive")

    def _failures(self) -> Iterator[str]:
        if unread := self._named(_UNREAD):
            yield self._say("note.skipped", names=unread)
        if "FILE_UNREADABLE" in self._reasons:
            yield self._say("note.unreadable")
        if failed := self._named(("PROVIDER_FAILED",)):
            yield self._say("note.provider_failed", names=failed)
        if rejected := self._named(("SOURCE_REJECTED",)):
            yield self._say("note.rejected", names=rejected)
        if "RESULTS_FILTERED" in self._reasons:
            yield self._say("note.filtered")
        if "MODEL_FALLBACK" in self._reasons:
            yield self._say("note.fallback")
        if "NO_WEB_PROVIDER" in self._reasons:
            yield self._say("note.no_web_provider")

    def _named(self, reasons: tuple[str, ...]) -> str:
        warnings = (w for w in self._request.run_warnings if w.reason.startswith(reasons) and w.subject)
        subjects = map(shown_address, dict.fromkeys(w.subject for w in warnings))
        names = [f"`{one_line(name, 120).replace('`', ' ')}`" for name in subjects]
        # They are not counted, since one warning may stand for many files.
        more = [self._say("note.others")] if len(names) > _MOST_NAMED else []
        return self._say.listed(names[:_MOST_NAMED] + more)


def _note(text: str, layout: pb.Layout.ValueType = pb.LAYOUT_PARAGRAPH) -> pb.Draft:
    return pb.Draft(text=text, layout=layout)


def _quoted(quote: pb.Quote) -> pb.Draft:
    if quote.kind == pb.BLOCK_KIND_CODE:
        return pb.Draft(text=quote_text(quote), layout=pb.LAYOUT_CODE, quotes=[quote])
    is_row = quote.kind == pb.BLOCK_KIND_TABLE
    text = " | ".join(table_cells(quote.text, quote.markup)) if is_row else quote_text(quote)
    return pb.Draft(text=text, layout=pb.LAYOUT_INLINE, quotes=[quote])


def _listed(lines: Iterable[str]) -> list[pb.Draft]:
    return [_note(line, pb.LAYOUT_LIST_ITEM) for line in lines]
