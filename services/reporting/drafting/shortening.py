"""Shortens a passage with no language model, by leaving whole sentences out."""

from collections.abc import Iterable, Sequence

from citewell import v1 as pb
from citewell._text.prose import points_back
from citewell._text.sentences import leads_in
from citewell._text.terms import count_words, terms

_SHARE_KEPT = 0.55
LABELS = (pb.LAYOUT_SUBHEADING, pb.LAYOUT_RUN_IN_HEADING)


def words_in(drafts: Iterable[pb.Draft]) -> int:
    return sum(count_words(draft.text) for draft in drafts)


def topic_of(draft: pb.Draft) -> tuple[str, ...]:
    """The source, and the headings and the term, under which a sentence's own quote stands."""
    above = [text for quote in draft.quotes[:1] for text in (quote.source_id, *quote.context)]
    return tuple(dict.fromkeys([*above, *(q.text for q in draft.quotes if q.kind == pb.BLOCK_KIND_TERM)]))


def shortened(drafts: Sequence[pb.Draft], question: str) -> list[pb.Draft]:
    """About half: what opens a paragraph, and what bears on the question. Empty if nothing can go."""
    wanted, points = set(terms(question)), _points(drafts)

    def worth(point: list[int]) -> float:
        said = {term for i in point if drafts[i].layout != pb.LAYOUT_CODE for term in terms(drafts[i].text)}
        opens = drafts[point[0]].layout != pb.LAYOUT_INLINE
        return len(said & wanted) / max(len(wanted), 1) + 0.5 * opens + (1 - point[0] / len(drafts))

    kept: list[int] = []
    room = _SHARE_KEPT * words_in(drafts)
    for point in sorted(points, key=worth, reverse=True):
        if (length := words_in(drafts[i] for i in point)) <= room or not kept:
            kept += point
            room -= length
    return _closed_up(drafts, set(kept)) if len(kept) < sum(map(len, points)) else []


def _points(drafts: Sequence[pb.Draft]) -> list[list[int]]:
    """Sentences that stand or fall together: a lead-in with its list or code, a procedure, "This…" with its subject."""
    points: list[list[int]] = []
    in_led_list = False
    for index, draft in enumerate(drafts):
        if draft.layout in LABELS:
            in_led_list = False
            continue
        before = drafts[index - 1] if index and drafts[index - 1].layout not in LABELS else None
        led = before is not None and before.layout != pb.LAYOUT_CODE and leads_in(before.text)
        if draft.layout != pb.LAYOUT_INLINE:
            in_led_list = draft.layout == pb.LAYOUT_LIST_ITEM and (led or in_led_list or bool(draft.step))
        leans = draft.layout == pb.LAYOUT_CODE or points_back(draft.text)
        if before is not None and (led or leans or (in_led_list and draft.step != 1)):
            points[-1].append(index)
        else:
            points.append([index])
    return points


def _closed_up(drafts: Sequence[pb.Draft], kept: set[int]) -> list[pb.Draft]:
    """A label stays if something under it does, and a sentence opens the paragraph whose opening went."""
    result: list[pb.Draft] = []
    waiting: list[pb.Draft] = []
    opening: pb.Layout.ValueType | None = None
    for index, draft in enumerate(drafts):
        if draft.layout in LABELS:
            above = [d for d in waiting if d.layout == pb.LAYOUT_SUBHEADING != draft.layout]
            waiting, opening = [*above, draft], None
        elif index in kept:
            if waiting and waiting[-1].layout == pb.LAYOUT_RUN_IN_HEADING and not _labels(drafts, waiting[-1], index):
                waiting.pop()
            copy = pb.Draft()
            copy.CopyFrom(draft)
            if waiting and waiting[-1].layout == pb.LAYOUT_RUN_IN_HEADING and draft.layout == pb.LAYOUT_PARAGRAPH:
                copy.layout = pb.LAYOUT_INLINE
            elif draft.layout == pb.LAYOUT_INLINE and opening is not None and not waiting:
                copy.layout = opening
            result += [*waiting, copy]
            waiting, opening = [], None
        elif draft.layout != pb.LAYOUT_INLINE:
            opening = pb.LAYOUT_LIST_ITEM if draft.layout == pb.LAYOUT_LIST_ITEM else pb.LAYOUT_PARAGRAPH
    return result


def _labels(drafts: Sequence[pb.Draft], label: pb.Draft, index: int) -> bool:
    """Whether a sentence is on the topic of the one that the label opened."""
    opened = next(drafts[i + 1] for i in reversed(range(index)) if drafts[i] == label)
    return topic_of(opened) == topic_of(drafts[index])
