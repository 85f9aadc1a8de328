"""Checks drafts. One that fails is repaired once, else replaced by its quote, else dropped."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._server.rpc.calls import outgoing
from citewell._text.antecedents import leans_on, same_subject
from citewell._text.markup import quote_text
from citewell._text.prose import points_back
from citewell._text.sentences import leads_in
from citewell._text.terms import terms

from .checked import LABELS, Checked, dropped

if TYPE_CHECKING:
    from citewell.v1.reporting_pb2_grpc import ReportingServiceAsyncStub
    from citewell.v1.validation_pb2_grpc import ValidationServiceAsyncStub

# The model client's own time-out ends a slow call long before this.
CALL_TIMEOUT_S = 4 * 3600
_PASSING = (pb.VERDICT_SUPPORTED, pb.VERDICT_NO_CLAIM)
_PROSE = (pb.LAYOUT_PARAGRAPH, pb.LAYOUT_INLINE, pb.LAYOUT_LIST_ITEM)
_QUOTABLE = (pb.BLOCK_KIND_PARAGRAPH, pb.BLOCK_KIND_LIST_ITEM, pb.BLOCK_KIND_NOTE)
_UNMOORED = pb.Check(verdict=pb.VERDICT_PARTIAL, method=pb.CHECK_METHOD_RULES)


class Review:
    """Reviews the drafts of one section, in reading order."""

    def __init__(
        self,
        reporting: "ReportingServiceAsyncStub",
        validation: "ValidationServiceAsyncStub",
        options: pb.CallOptions,
        layout: pb.ReportLayout,
    ) -> None:
        self._reporting, self._validation = reporting, validation
        self._options, self._layout = options, layout
        # The latest draft, as its writer worded it.
        self._last = ""
        self.costs: list[pb.Usage] = []
        self.warnings: list[pb.Warning] = []

    async def review(self, drafts: Sequence[pb.Draft], written: Sequence[Checked]) -> list[Checked]:
        """One outcome for each draft."""
        before = [next((item.draft.text for item in reversed(written) if item.draft.layout in _PROSE), "")]
        for draft in drafts[:-1]:
            before.append(draft.text if draft.layout in _PROSE else before[-1])
        claims = list(map(claim_of, drafts, before))
        for claim, columns in zip(claims, _columns(drafts), strict=True):
            claim.columns.extend(columns)
        results = await self._check(claims)
        outcomes = {i: _passed(drafts[i], result) for i, result in enumerate(results) if _passes(result)}
        repairable = [i for i, d in enumerate(drafts) if i not in outcomes and d.quotes and d.layout in _PROSE]
        rewritten = await self._repair([(drafts[i], results[i].reason) for i in repairable])
        retried = [(i, draft) for i, draft in zip(repairable, rewritten, strict=True) if draft.text]
        rechecked = await self._check([claim_of(draft, before[i]) for i, draft in retried])
        for (i, draft), result in zip(retried, rechecked, strict=True):
            if _passes(result):
                outcomes[i] = _passed(draft, result, pb.REMEDY_REPAIRED)
        final: list[Checked] = []
        for i, draft in enumerate(drafts):
            check = results[i].check
            if i in outcomes and (final or written) and _is_cut_loose(outcomes[i], (final or written)[-1], self._last):
                # Its "it" would now mean something that it was not checked for.
                del outcomes[i]
                check = _UNMOORED
            if i not in outcomes and draft.layout in _PROSE:
                stated = {place(quote) for item in (*written, *outcomes.values()) for quote in item.draft.quotes}
                if replacement := _replaced_by_quote(draft, stated):
                    outcomes[i] = replacement
            final.append(outcomes.get(i) or dropped(check))
            self._last = draft.text
        return final

    async def _check(self, claims: Sequence[pb.Claim]) -> Sequence[pb.ClaimResult]:
        if not claims:
            return []
        request = pb.CheckClaimsRequest(options=self._options, claims=claims, question=self._layout.question)
        reply = await self._validation.CheckClaims(request, **outgoing(CALL_TIMEOUT_S))
        self.costs.append(reply.usage)
        self.warnings += reply.warnings
        return reply.results

    async def _repair(self, failures: Sequence[tuple[pb.Draft, str]]) -> Sequence[pb.Draft]:
        if not failures:
            return []
        rejected = [pb.RejectedDraft(draft=draft, objection=objection) for draft, objection in failures]
        request = pb.RepairDraftsRequest(options=self._options, language=self._layout.language, rejected=rejected)
        reply = await self._reporting.RepairDrafts(request, **outgoing(CALL_TIMEOUT_S))
        self.costs.append(reply.usage)
        self.warnings += reply.warnings
        return reply.drafts


def claim_of(draft: pb.Draft, preceding_text: str) -> pb.Claim:
    return pb.Claim(
        text=draft.text,
        quotes=draft.quotes,
        inference=draft.inference,
        formulas=draft.formulas,
        label=draft.layout in LABELS,
        code=draft.layout == pb.LAYOUT_CODE,
        preceding_text=preceding_text,
    )


def _columns(drafts: Sequence[pb.Draft]) -> Iterator[Sequence[str]]:
    """For each row the cells of its header, and for any other draft none."""
    header: Sequence[str] = ()
    for draft in drafts:
        if draft.layout != pb.LAYOUT_TABLE_ROW:
            header = draft.cells
        yield header if draft.layout == pb.LAYOUT_TABLE_ROW else ()


def _is_cut_loose(item: Checked, previous: Checked, as_drafted: str) -> bool:
    """Whether it leans on a sentence that has been dropped, or repaired or replaced by one about something else."""
    if item.draft.layout not in _PROSE or not previous.check.remedy:
        return False
    if previous.dropped and item.check.method != pb.CHECK_METHOD_VERBATIM and points_back(item.draft.text):
        return True
    return leans_on(item.draft.text, as_drafted) and (
        previous.dropped or not same_subject(as_drafted, previous.draft.text)
    )


def _passes(result: pb.ClaimResult) -> bool:
    return result.check.verdict in _PASSING


def _passed(draft: pb.Draft, result: pb.ClaimResult, remedy: pb.Remedy.ValueType = pb.REMEDY_UNSPECIFIED) -> Checked:
    kept = pb.Draft(
        text=draft.text,
        layout=draft.layout,
        quotes=[draft.quotes[index] for index in result.quote_indexes],
        inference=result.inferred,
        formulas=draft.formulas,
        step=draft.step,
        cells=draft.cells,
        code_language=draft.code_language,
    )
    check = pb.Check(remedy=remedy)
    check.MergeFrom(result.check)
    return Checked(kept, check)


def _replaced_by_quote(draft: pb.Draft, stated: set[tuple[str, int, int]]) -> Checked | None:
    """The quote closest to what the draft tried to say, unless the section has already used it."""
    wanted = set(terms(draft.text))
    sentences = [q for q in draft.quotes if q.kind in _QUOTABLE and not leads_in(quote_text(q))]
    # What a quote's "it" means stands in its source, and not in the report.
    sentences = [quote for quote in sentences if not points_back(quote_text(quote))]
    best = max(sentences, key=lambda quote: len(wanted.intersection(terms(quote.text))), default=None)
    if best is None or draft.inference or place(best) in stated:
        return None
    check = pb.Check(
        verdict=pb.VERDICT_SUPPORTED, method=pb.CHECK_METHOD_VERBATIM, support=1, remedy=pb.REMEDY_REPLACED_BY_QUOTE
    )
    return Checked(pb.Draft(text=quote_text(best), layout=draft.layout, quotes=[best]), check)
