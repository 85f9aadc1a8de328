"""Sorts an outline's sections into layers, each of which builds only on those before it."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from citewell import v1 as pb
from citewell.errors import InvalidArgument, one_line


def leaves(outline: Sequence[pb.OutlineSection]) -> list[pb.OutlineSection]:
    """The sections that have no children. Only they are researched."""
    parents = {section.parent_id for section in outline}
    return [section for section in outline if section.id not in parents]


def premises(outline: Sequence[pb.OutlineSection]) -> dict[str, list[str]]:
    """The leaves that each leaf builds on. What is said of a parent holds for its children."""
    by_id, ends = {section.id: section for section in outline}, leaves(outline)
    found = {}
    for leaf in ends:
        inherited = by_id[leaf.parent_id].depends_on if leaf.parent_id in by_id else ()
        # A child is part of its parent, so a link between the two orders nothing.
        named = {id_ for id_ in leaf.depends_on if id_ != leaf.parent_id}
        named.update(id_ for id_ in inherited if id_ not in by_id or by_id[id_].parent_id != leaf.parent_id)
        found[leaf.id] = [other.id for other in ends if other.id in named or other.parent_id in named]
    return found


def layers(outline: Sequence[pb.OutlineSection], *, field: str = "outline") -> list[list[pb.OutlineSection]]:
    """The leaves, in reading order within each layer. An error names `field`."""
    sorter = TopologicalSorter(premises(outline))
    try:
        sorter.prepare()
    except CycleError as cycle:
        headings = {section.id: one_line(section.heading, 60) for section in outline}
        first, *rest = (f"'{headings[id_]}'" for id_ in reversed(cycle.args[1]))
        problem = f"The outline has a cycle: {first} builds on {', which builds on '.join(rest)}."
        raise InvalidArgument(problem, reason="OUTLINE_CYCLE", field=field) from None
    found = []
    while ready := sorter.get_ready():
        found.append([section for section in outline if section.id in ready])
        sorter.done(*ready)
    return found
