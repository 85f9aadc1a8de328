"""Gives a plan that a model made again, from remarks, what the outline before it had."""

from collections.abc import Sequence

from citewell import v1 as pb

# In a prompt and its reply, this stands between a section's heading and that of its part.
UNDER = " > "


def restore_outline(plan: pb.Plan, previous: pb.Plan) -> None:
    """Its two levels, core marks, purposes and dependencies. A model's reply is a flat list."""
    before = {_name(section, previous.outline): section for section in previous.outline}
    outline = _nested(plan.outline, {section.heading for section in previous.outline})
    asked = {part.id: part.question for part in previous.sub_questions}
    parts = {part.id: part for part in plan.sub_questions}
    # By their former ids. Only earlier sections are here, so no cycle can come of it.
    placed: dict[str, str] = {}
    for section in outline:
        if (old := before.get(_name(section, outline))) is None:
            continue
        own = [parts[id_] for id_ in section.sub_question_ids]
        if all(part.question in (old.purpose, *map(asked.get, old.sub_question_ids)) for part in own):
            section.purpose = old.purpose
        section.core = old.core
        for part in own:
            part.background &= not old.core
        if not section.depends_on:
            section.depends_on.extend(placed[id_] for id_ in old.depends_on if id_ in placed)
        placed[old.id] = section.id
    del plan.outline[:]
    plan.outline.extend(outline)
    plan.sub_questions.sort(key=lambda part: part.background)
    plan.fixed_outline = previous.fixed_outline or any(section.parent_id for section in outline)


def _nested(flat: Sequence[pb.OutlineSection], whole_headings: set[str]) -> list[pb.OutlineSection]:
    outline: list[pb.OutlineSection] = []
    parent: pb.OutlineSection | None = None
    for section in pb.Plan(outline=flat).outline:
        upper, _, own = (text.strip() for text in section.heading.partition(UNDER))
        if not (upper and own) or section.heading in whole_headings:
            parent = None
        else:
            if parent is None or parent.heading != upper:
                outline.append(parent := pb.OutlineSection(id=f"above-{section.id}", heading=upper))
            section.heading, section.parent_id = own, parent.id
        outline.append(section)
    return outline


def _name(section: pb.OutlineSection, outline: Sequence[pb.OutlineSection]) -> tuple[str, ...]:
    return tuple(other.heading.casefold() for other in outline if other.id in (section.parent_id, section.id))
