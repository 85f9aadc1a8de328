"""Closes the holes that dropped sentences leave, so that the page still reads as a whole."""

from collections.abc import Iterable

from citewell import v1 as pb

from .checked import Checked

_OPENERS = (pb.LAYOUT_PARAGRAPH, pb.LAYOUT_LIST_ITEM)


class Seams:
    def __init__(self) -> None:
        # Headings and lead-ins wait until something that they lead to has passed.
        self._waiting: list[Checked] = []
        self._orphaned_layout: pb.Layout.ValueType | None = None
        self._columns = 0

    def close(self, reviewed: Iterable[tuple[pb.Layout.ValueType, Checked]]) -> list[Checked]:
        """What is now final, given outcomes with the layout that each was drafted in."""
        final: list[Checked] = []
        for layout, item in reviewed:
            self._forget_superseded(layout)
            if layout == pb.LAYOUT_TABLE_HEADER:
                self._columns = len(item.draft.cells)
            if item.dropped:
                if layout != pb.LAYOUT_INLINE:
                    self._orphaned_layout = layout if layout in _OPENERS else pb.LAYOUT_PARAGRAPH
                final.append(item)
                continue
            self._fit(item.draft)
            self._waiting.append(item)
            if item.is_evidence:
                final += self._waiting
                self._waiting = []
        return final

    def _forget_superseded(self, layout: pb.Layout.ValueType) -> None:
        if layout == pb.LAYOUT_SUBHEADING:
            self._waiting = []
        if layout != pb.LAYOUT_TABLE_ROW:
            self._columns = 0
            self._waiting = [item for item in self._waiting if item.draft.layout != pb.LAYOUT_TABLE_HEADER]
        if layout not in (pb.LAYOUT_INLINE, pb.LAYOUT_CODE, pb.LAYOUT_TABLE_HEADER, pb.LAYOUT_TABLE_ROW):
            self._waiting = [item for item in self._waiting if item.draft.layout != pb.LAYOUT_RUN_IN_HEADING]

    def _fit(self, draft: pb.Draft) -> None:
        if draft.layout == pb.LAYOUT_INLINE and self._orphaned_layout is not None:
            draft.layout = self._orphaned_layout
        if draft.layout == pb.LAYOUT_TABLE_ROW and len(draft.cells) != self._columns:
            draft.layout = pb.LAYOUT_LIST_ITEM
            del draft.cells[:]
        self._orphaned_layout = None
