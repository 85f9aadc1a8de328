"""What reporting asks of a writer, with or without a language model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from citewell import v1 as pb

from ..arranging.arrangement import Arrangement


@dataclass
class Section:
    """A section that is being drafted. One writer can go on where another stopped."""

    request: pb.DraftSectionRequest
    brief: pb.SectionBrief
    on_drafts: Callable[[Sequence[pb.Draft]], None]
    warnings: list[pb.Warning] = field(default_factory=list)

    @property
    def written(self) -> Sequence[pb.Draft]:
        return self.request.written

    def send(self, drafts: Sequence[pb.Draft]) -> None:
        self.request.written.extend(drafts)
        self.on_drafts(drafts)


class Writer(Protocol):
    def arrange(self, report: Arrangement) -> None:
        """Decides what each section is written from, how long it is, and in which turn."""

    async def draft(self, section: Section) -> None:
        """Sends what the section still lacks."""

    async def rewrite(self, failures: Sequence[pb.DraftReview], language: str) -> dict[int, str]:
        """New texts for drafts that failed their check, by their index."""
