"""Follows remarks on an outline without a model: add, remove, rename or move a section."""

from collections.abc import Sequence
from copy import deepcopy

from citewell import v1 as pb
from citewell._reports.outline import LONGEST_HEADING, MOST_SECTIONS
from citewell._text.lexicons import pattern
from citewell._text.terms import terms
from citewell.errors import one_line

from .plans import new_id
from .question import capitalised

_ACTIONS = ("add", "remove", "rename", "first", "last")


def follow_remarks(
    outline: Sequence[pb.OutlineSection], remarks: str
) -> tuple[list[pb.OutlineSection], list[pb.Warning]]:
    """The new outline, and a warning that names the remarks which were not followed."""
    sections, pieces = list(map(deepcopy, outline)), pattern("remarks.between").split(remarks)
    orders = (pattern("remarks.courtesy").sub("", " ".join(piece.split())) for piece in pieces)
    if not (ignored := [order for order in orders if order and not _follow(order, sections)]):
        return sections, []
    message = (
        f"Not followed: “{one_line('; '.join(ignored), 200)}”. Without a language model, a remark must read"
        " 'add TOPIC', 'remove HEADING', 'rename HEADING to NEW' or 'move HEADING first/last'. Or edit the outline."
    )
    return sections, [pb.Warning(reason="REMARKS_NOT_FOLLOWED", message=message, subject="planning")]


def _follow(order: str, sections: list[pb.OutlineSection]) -> bool:
    action, match = next(((a, m) for a in _ACTIONS if (m := pattern(f"remarks.{a}").fullmatch(order))), ("", None))
    if match is None:
        return False
    name, *new = filter(None, match.groups())
    name = _as_heading(pattern("remarks.filling").sub("", name))
    if action == "add":
        if is_new := bool(terms(name)) and len(sections) < MOST_SECTIONS and all(s.heading != name for s in sections):
            sections.append(pb.OutlineSection(id=new_id("s", sections), heading=name))
        return is_new
    words = set(terms(name))
    named = [s for s in sections if set(terms(s.heading)) == words] or [
        s for s in sections if words <= set(terms(s.heading))
    ]
    if not words or len(named) != 1:
        return False
    family = [other for other in sections if named[0].id in (other.id, other.parent_id)]
    rest = [other for other in sections if other not in family]
    if action == "rename":
        named[0].heading = _as_heading(new[0]) or named[0].heading
    elif action != "remove":
        named[0].parent_id = ""
        sections[:] = [*family, *rest] if action == "first" else [*rest, *family]
    elif rest:
        sections[:] = rest
        for other in rest:
            other.depends_on[:] = [id_ for id_ in other.depends_on if all(id_ != gone.id for gone in family)]
    return bool(rest) or action != "remove"


def _as_heading(words: str) -> str:
    return capitalised(one_line(words, LONGEST_HEADING).strip(" .。\"'“”‘’"))
