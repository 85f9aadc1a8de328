"""Has one section drafted, and lets only checked sentences out."""

from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

from citewell import v1 as pb
from citewell._server.outage import outage_in
from citewell._server.rpc.calls import outgoing
from citewell._server.usage import Meter
from citewell._text.phrases import Phrases

from ..runtime.budget import has_small_share, streaming
from .checked import NOTE, Checked
from .outage import outage_notice
from .review import CALL_TIMEOUT_S, Review
from .seams import Seams

if TYPE_CHECKING:
    from citewell.v1.reporting_pb2_grpc import ReportingServiceAsyncStub
    from citewell.v1.validation_pb2_grpc import ValidationServiceAsyncStub


class SectionWriter:
    """Goes on after `written`, which is what an earlier attempt at this section stored."""

    def __init__(
        self,
        reporting: "ReportingServiceAsyncStub",
        validation: "ValidationServiceAsyncStub",
        options: pb.CallOptions,
        layout: pb.ReportLayout,
        section_id: str,
        written: Sequence[Checked] = (),
    ) -> None:
        self._reporting, self._options = reporting, options
        self._layout = _without_other_findings(layout, section_id)
        self._brief = next(brief for brief in layout.sections if brief.id == section_id)
        self._written = list(written)
        self._review = Review(reporting, validation, options, layout)
        self._meter = Meter()

    @property
    def usage(self) -> pb.Usage:
        return self._meter.usage(*self._review.costs)

    @property
    def warnings(self) -> list[pb.Warning]:
        return self._review.warnings

    async def batches(self) -> AsyncGenerator[list[Checked]]:
        # The notes are one batch, which is stored whole or not at all.
        if self._brief.notes and not self._written:
            yield await self._notes()
        if not self._brief.findings:
            return
        for options in (self._options, pb.CallOptions(run_id=self._options.run_id, model_profile="local")):
            async with aclosing(self._draft(options)) as batches:
                async for batch in batches:
                    self._written += batch
                    yield batch
            if any(item.is_evidence for item in self._written):
                return
            message = (
                f"Nothing drafted for “{self._brief.heading}” passed the check, so the section quotes its sources."
            )
            self.warnings.append(pb.Warning(reason="MODEL_FALLBACK", message=message, subject="writing"))

    async def _notes(self) -> list[Checked]:
        quoting = [note for note in self._brief.notes if note.quotes]
        outcomes = iter(await self._review.review(quoting, ()))
        notes = [next(outcomes) if note.quotes else Checked(note, NOTE) for note in self._brief.notes]
        has_rows = any(note.draft.layout == pb.LAYOUT_TABLE_ROW for note in notes)
        return [note for note in notes if has_rows or note.draft.layout != pb.LAYOUT_TABLE_HEADER]

    async def _draft(self, options: pb.CallOptions) -> AsyncGenerator[list[Checked]]:
        written = [item.draft for item in self._written if not item.dropped and not item.is_note]
        request = pb.DraftSectionRequest(
            options=options, layout=self._layout, section_id=self._brief.id, written=written
        )
        is_frugal = has_small_share()
        with streaming(request) as settle:
            call = self._reporting.DraftSection(request, **outgoing(CALL_TIMEOUT_S))
            seams = Seams()
            try:
                async for reply in _as_one(call) if is_frugal else call:
                    settle(reply.usage)
                    self._review.costs.append(reply.usage)
                    self.warnings.extend(reply.warnings)
                    outcomes = await self._review.review(reply.drafts, self._written) if reply.drafts else []
                    if final := seams.close(zip((draft.layout for draft in reply.drafts), outcomes, strict=True)):
                        yield [*self._late_notice(), *final]
            finally:
                call.cancel()

    def _late_notice(self) -> list[Checked]:
        """The report's top tells of an outage that only the writing of its opening meets."""
        notice = outage_notice(Phrases(self._layout.language))
        is_told = any(note.text == notice.draft.text for note in self._brief.notes)
        is_top = self._brief.role == pb.SECTION_ROLE_ANSWER and not self._written
        return [notice] if is_top and not is_told and outage_in(self.warnings) else []


async def _as_one(replies: AsyncIterable[pb.DraftSectionResponse]) -> AsyncIterator[pb.DraftSectionResponse]:
    """One check costs less than several, and after the draft it has all that the draft did not spend."""
    whole = pb.DraftSectionResponse()
    async for reply in replies:
        whole.MergeFrom(reply)
    yield whole


def _without_other_findings(layout: pb.ReportLayout, section_id: str) -> pb.ReportLayout:
    slim = pb.ReportLayout()
    slim.CopyFrom(layout)
    for brief in slim.sections:
        if brief.id != section_id:
            del brief.findings[:]
    return slim
