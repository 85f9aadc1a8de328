"""Carries an edit of an older version over to the latest, unless the two changed the same thing."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from citewell import v1 as pb
from citewell.errors import FailedPrecondition, one_line

from ..parts import Heading, Line, Part, Picture, places_in

_OPENING = (pb.LAYOUT_PARAGRAPH, pb.LAYOUT_RUN_IN_HEADING, pb.LAYOUT_SUBHEADING, pb.LAYOUT_TABLE_HEADER)


class Conflict(FailedPrecondition):
    reason = "EDIT_CONFLICT"


def rebased(base: Sequence[Part], edited: Sequence[Part], latest: Sequence[Part], latest_version: int) -> list[Part]:
    before, now = {part.key: part for part in base}, {part.key: part for part in latest}
    changed = {part.key: part for part in edited if part.key in before and part != before[part.key]}
    hunks = [hunk for hunk in _opcodes(base, edited) if hunk[0] != "equal"]
    removed = [part.key for _, start, end, _, _ in hunks for part in base[start:end]]
    require_unchanged([before[key] for key in (*changed, *removed)], latest, latest_version)
    _require_no_orphans(latest, before, set(removed) - {part.key for part in edited}, latest_version)

    position = {part.key: index for index, part in enumerate(latest)}
    theirs = _opcodes(base, latest)
    inserted: dict[int, list[Part]] = defaultdict(list)
    for _, start, end, first, last in hunks:
        if added := edited[first:last]:
            replaced = (position[part.key] for part in base[start:end] if part.key in now)
            at = next(replaced, None)
            inserted[_place(start, added[0], theirs, latest) if at is None else at] += added
    merged, gone = list(inserted[0]), set(removed)
    for index, part in enumerate(latest, 1):
        merged += [] if part.key in gone else [changed.get(part.key, part)]
        merged += inserted[index]
    return merged


def without_repeats(base: Sequence[Part], edited: Sequence[Part], latest: Sequence[Part]) -> list[Part]:
    """Less the new paragraphs and sections whose quotes another refinement has added in the meantime."""
    before, headings = places_in(base), {part.text for part in latest if isinstance(part, Heading)}
    if not (theirs := places_in(latest) - before):
        return list(edited)

    def is_repeat(block: Sequence[Part]) -> bool:
        quoted = places_in(block) - before
        return bool(quoted) and quoted <= theirs and (not isinstance(block[0], Heading) or block[0].text in headings)

    blocks = (
        (kind, block) for kind, _, _, first, last in _opcodes(base, edited) for block in _blocks(edited[first:last])
    )
    return [part for kind, block in blocks if kind != "insert" or not is_repeat(block) for part in block]


def _blocks(parts: Sequence[Part]) -> list[list[Part]]:
    """A section, or else each paragraph with its label and with what it leads to."""
    blocks: list[list[Part]] = []
    for part in parts:
        opens = isinstance(part, Line) and part.layout in _OPENING
        in_section = bool(blocks) and isinstance(blocks[-1][0], Heading)
        if not blocks or (opens and not in_section and places_in(blocks[-1])):
            blocks.append([])
        blocks[-1].append(part)
    return blocks


def require_unchanged(parts: Sequence[Part], latest: Sequence[Part], latest_version: int) -> None:
    now = {part.key: part for part in latest}
    for part in parts:
        # A chart only follows its table, so it never stands in an edit's way.
        if now.get(part.key) != part and not isinstance(part, Picture):
            raise _conflict(part, "has been changed or removed", latest_version)


def _require_no_orphans(latest: Sequence[Part], before: dict[str, Part], deleted: set[str], version: int) -> None:
    heading: Part = Part()
    for part in latest:
        if isinstance(part, Heading):
            heading = part
        elif heading.key in deleted and part.key not in before:
            raise _conflict(heading, "has gained text", version)


def _conflict(part: Part, what: str, version: int) -> Conflict:
    text = one_line(part.text, 60)
    name = f"Sentence {part.key}, “{text}”," if isinstance(part, Line) else f"The section “{text}”"
    return Conflict(f"{name} {what} by another refinement. Nothing was saved; start again from version {version}.")


def _opcodes(old: Sequence[Part], new: Sequence[Part]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, [part.key for part in old], [part.key for part in new], autojunk=False).get_opcodes()


def _place(gap: int, first: Part, theirs: Sequence[tuple[str, int, int, int, int]], latest: Sequence[Part]) -> int:
    """Where the gap before the base's part number `gap` now is. Of two additions there, the later comes second."""
    for kind, start, end, low, high in theirs:
        if kind == "equal" and start <= gap < end:
            return low + gap - start
        if kind != "equal" and start <= gap <= end:
            continues = isinstance(first, Line) and first.layout in (pb.LAYOUT_INLINE, pb.LAYOUT_TABLE_ROW)
            if gap == start and (start < end or continues):
                return low
            sections = (i for i in range(low, high) if isinstance(latest[i], Heading))
            return high if isinstance(first, Heading) else next(sections, high)
    return len(latest)
