"""Writes a report's sections side by side, and streams their text in reading order."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from typing import Self

from citewell import v1 as pb
from citewell._text.phrases import Phrases

from ..research.events import written
from ..runtime import events
from ..runtime.context import RunContext, gather
from ..runtime.store.entries import Entry
from ..writing import Checked, Composer, Piece, SectionWriter
from ..writing.cut_short import cut_short_note
from ..writing.outage import outage_limit


class _Section:
    """One section's step, and the sentences that it has stored."""

    def __init__(self, brief: pb.SectionBrief, stored: list[Checked]) -> None:
        self.id, self.role = brief.id, brief.role
        self.stored = stored
        self.composed = 0
        # Set only once the step is recorded: until then, a crash could be followed by more sentences.
        self.complete = False


class Sections:
    """Some may be begun while others are still being researched. Leaving the block ends their steps."""

    def __init__(self, context: RunContext, options: pb.CallOptions) -> None:
        self._context = context
        # For the sections that are begun from now on.
        self.options = options
        self.begun: list[pb.SectionBrief] = []
        self._sections: dict[str, _Section] = {}
        self._steps: list[asyncio.Task[pb.DraftSectionResponse]] = []
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        for step in self._steps:
            step.cancel()
        await asyncio.gather(*self._steps, return_exceptions=True)

    async def begin(self, layout: pb.ReportLayout, briefs: Sequence[pb.SectionBrief], *, early: bool = True) -> None:
        """Makes their steps, in a fixed order, and does not wait for them."""
        stored = await self._context.sentences()
        for brief in briefs:
            section = _Section(brief, [Checked(draft, check) for draft, check in stored.get(brief.id, ())])
            self._sections[brief.id] = section
            self._steps.append(self._start(layout, section, [written(brief)] if early else []))
            self.begun.append(brief)

    async def finish(self, layout: pb.ReportLayout, composer: Composer) -> None:
        """Feeds the whole report to the composer, and stores each piece that it gives as an ANSWER event."""
        await self.begin(layout, [brief for brief in layout.sections if brief.id not in self._sections], early=False)
        in_order = [self._sections[brief.id] for brief in layout.sections]
        streaming = _stream(self._context, composer, in_order, self._changed, Phrases(layout.language))
        await gather(*self._steps, asyncio.create_task(streaming))

    def _start(
        self, layout: pb.ReportLayout, section: _Section, news: Sequence[events.Keyed]
    ) -> asyncio.Task[pb.DraftSectionResponse]:
        options = self.options

        def complete(_reply: object) -> Sequence[events.Keyed]:
            section.complete = True
            self._changed.set()
            return news

        return self._context.step(
            f"write/{section.id}",
            pb.STAGE_REPORTING,
            lambda: self._context.retrying(lambda: self._draft(layout, section, options), "reporting or validation"),
            complete,
        )

    async def _draft(
        self, layout: pb.ReportLayout, section: _Section, options: pb.CallOptions
    ) -> pb.DraftSectionResponse:
        context, services = self._context, self._context.services
        writer = SectionWriter(
            services.reporting, services.validation, options, layout, section.id, list(section.stored)
        )
        async with aclosing(writer.batches()) as batches:
            async for batch in batches:
                if batch:
                    await context.add_sentences(section.id, len(section.stored), [(s.draft, s.check) for s in batch])
                    section.stored += batch
                    self._changed.set()
        return pb.DraftSectionResponse(usage=writer.usage, warnings=writer.warnings)


async def write_sections(
    context: RunContext, options: pb.CallOptions, layout: pb.ReportLayout, composer: Composer
) -> None:
    """All at once."""
    async with Sections(context, options) as sections:
        await sections.finish(layout, composer)


async def _stream(
    context: RunContext, composer: Composer, sections: Sequence[_Section], changed: asyncio.Event, say: Phrases
) -> None:
    waiting, sent, pieces = list(sections), 0, list(composer.start())
    while True:
        changed.clear()
        pieces += _compose_ready(composer, waiting, context, say)
        if not waiting:
            pieces += composer.finish()
        if pieces:
            context.emit(Entry([events.answer(n, piece.text, piece.part) for n, piece in enumerate(pieces, sent)]))
        if not waiting:
            return
        sent, pieces = sent + len(pieces), []
        await changed.wait()


def _compose_ready(composer: Composer, waiting: list[_Section], context: RunContext, say: Phrases) -> Iterator[Piece]:
    """Composes up to the first section that is still being written, and takes those before it off the list."""
    while waiting:
        section = waiting[0]
        if section.role == pb.SECTION_ROLE_LIMITS:
            # The budget can be reached, or the model fail, while any section is written, so this one waits for all.
            if not all(each.complete for each in waiting):
                return
            bound = context.budget.cut_short_by
            late = [cut_short_note(bound, say)] if bound else []
            late += [outage_limit(say)] * context.model_unavailable
            if late:
                replaced = {say("note.no_limits"), *(note.draft.text for note in late)}
                section.stored = [*late, *(note for note in section.stored if note.draft.text not in replaced)]
        for checked in section.stored[section.composed :]:
            yield from composer.add(section.id, checked)
        section.composed = len(section.stored)
        if not section.complete:
            return
        yield from composer.end_section(section.id)
        del waiting[0]
