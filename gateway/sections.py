"""Writes a report's sections side by side, and streams their text in reading order."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import aclosing

from citewell import v1 as pb

from . import events
from .entries import Entry
from .journal import Journal, side_by_side
from .writing import Checked, Composer, Piece, SectionWriter


class _Section:
    """One section's step, and the sentences that it has stored."""

    def __init__(self, id_: str, stored: list[Checked]) -> None:
        self.id = id_
        self.stored = stored
        self.composed = 0
        # Set only once the step is recorded: until then, a crash could be followed by more sentences.
        self.complete = False


async def write_sections(
    journal: Journal, options: pb.CallOptions, layout: pb.ReportLayout, composer: Composer
) -> None:
    """Feeds the whole report to the composer, and stores each piece that it gives as an ANSWER event."""
    stored = await journal.sentences()
    sections = [
        _Section(brief.id, [Checked(draft, check) for draft, check in stored.get(brief.id, ())])
        for brief in layout.sections
    ]
    changed = asyncio.Event()

    async def draft(section: _Section) -> pb.DraftSectionResponse:
        services = journal.services
        writer = SectionWriter(
            services.reporting, services.validation, options, layout, section.id, list(section.stored)
        )
        async with aclosing(writer.batches()) as batches:
            async for batch in batches:
                if batch:
                    await journal.add_sentences(section.id, len(section.stored), [(s.draft, s.check) for s in batch])
                    section.stored += batch
                    changed.set()
        return pb.DraftSectionResponse(usage=writer.usage, warnings=writer.warnings)

    def start(section: _Section) -> asyncio.Task[pb.DraftSectionResponse]:
        def complete(_reply: object) -> Sequence[events.Keyed]:
            section.complete = True
            changed.set()
            return ()

        return journal.step(
            f"write/{section.id}",
            pb.STAGE_REPORTING,
            lambda: journal.patiently(lambda: draft(section), "reporting or validation"),
            complete,
        )

    await side_by_side(*map(start, sections), asyncio.create_task(_stream(journal, composer, sections, changed)))


async def _stream(journal: Journal, composer: Composer, sections: Sequence[_Section], changed: asyncio.Event) -> None:
    waiting, sent, pieces = list(sections), 0, list(composer.start())
    while True:
        changed.clear()
        pieces += _compose_ready(composer, waiting)
        if not waiting:
            pieces += composer.finish()
        if pieces:
            journal.note(Entry([events.answer(n, piece.text, piece.part) for n, piece in enumerate(pieces, sent)]))
        if not waiting:
            return
        sent, pieces = sent + len(pieces), []
        await changed.wait()


def _compose_ready(composer: Composer, waiting: list[_Section]) -> Iterator[Piece]:
    """Composes up to the first section that is still being written, and takes those before it off the list."""
    while waiting:
        section = waiting[0]
        for checked in section.stored[section.composed :]:
            yield from composer.add(section.id, checked)
        section.composed = len(section.stored)
        if not section.complete:
            return
        yield from composer.end_section(section.id)
        del waiting[0]
