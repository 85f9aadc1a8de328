"""Follows remarks on an outline by rule: add, remove, rename or move a section."""

import re
from collections.abc import Sequence
from itertools import count

from citewell import v1 as pb
from citewell._reports.outline import MOST_SECTIONS
from citewell._text.terms import terms
from citewell.errors import one_line

from .clarifying import as_heading

_ADD = r"add|include|(?:also )?cover|(?:say |write )?more (?:on|about)|focus on"
_REMOVE = r"remove|drop|delete|skip|omit|cut|leave out"
_CHINESE_VERBS = "增加|添加|补充|加上|加入|删除|删掉|去掉|把|将"
_BETWEEN_ORDERS = re.compile(
    rf"[;；。\n]|[.!](?:\s|$)|(?:,|\band\b|\bthen\b) ?(?=(?:please )?(?:{_ADD}|{_REMOVE}|rename|move|put)\b)"
    rf"|[，,]?(?:并且?|再|然后|[，,])(?={_CHINESE_VERBS})",
    re.IGNORECASE,
)
_POLITENESS = re.compile(
    r"^(?:\W|(?:please|and|then|could you|can you)\b|请)+|(?:[ ,?]|\b(?:and|please)\b){1,20}$", re.I
)
_FILLING = re.compile(
    r"^(?:(?:an?|the|one|new) )*(?:(?:(?:sections?|parts?|chapters?|something) |(?<=one ))(?:on|about|for|called) )?"
    r"| (?:section|part|chapter)$|^(?:一[节章个])?(?:关于)?|的?(?:一节|章节|部分|内容)$",
    re.IGNORECASE,
)
_ORDERS = [
    (action, re.compile(pattern, re.IGNORECASE))
    for action, pattern in (
        ("add", rf"(?:(?:{_ADD}) |增加|添加|补充|加上|加入)(.+)"),
        ("remove", rf"(?:(?:{_REMOVE}) |删除|删掉|去掉)(.+)"),
        ("rename", r"rename (.+) (?:to|as) (.+)"),
        ("rename", r"[把将](.+?)(?:改名为|改为|改成)(.+)"),
        ("move", r"(?:move|put) (.+?) (?:to the |at the )?(first|top|start|beginning|last|end|bottom)"),
        ("move", r"[把将](.+?)(?:放|移)[到在](开头|最前|最后|末尾)面?"),
    )
]
_FRONT = {"first", "top", "start", "beginning", "开头", "最前"}


def follow_remarks(
    outline: Sequence[pb.OutlineSection], remarks: str
) -> tuple[list[pb.OutlineSection], list[pb.Warning]]:
    """The new outline, and a warning that names the remarks which were not followed."""
    sections = list(pb.Plan(outline=outline).outline)
    orders = (_POLITENESS.sub("", " ".join(piece.split())) for piece in _BETWEEN_ORDERS.split(remarks))
    ignored = [order for order in orders if order and not _follow(order, sections)]
    if not ignored:
        return sections, []
    message = (
        f"Not followed: “{one_line('; '.join(ignored), 200)}”. Without a language model, a remark must read"
        " 'add TOPIC', 'remove HEADING', 'rename HEADING to NEW' or 'move HEADING first/last'. Or edit the outline."
    )
    return sections, [pb.Warning(reason="REMARKS_NOT_FOLLOWED", message=message, subject="planning")]


def _follow(order: str, sections: list[pb.OutlineSection]) -> bool:
    action, match = next(((action, m) for action, words in _ORDERS if (m := words.fullmatch(order))), ("", None))
    if match is None:
        return False
    name = _FILLING.sub("", match[1]).strip()
    if action == "add":
        return _add(as_heading(name), sections)
    if (section := _named(name, sections)) is None:
        return False
    family = [other for other in sections if section.id in (other.id, other.parent_id)]
    rest = [other for other in sections if other not in family]
    if action == "rename":
        section.heading = as_heading(match[2]) or section.heading
    elif action == "move":
        section.parent_id = ""
        sections[:] = [*family, *rest] if match[2].lower() in _FRONT else [*rest, *family]
    elif rest:
        sections[:] = rest
        for other in rest:
            other.depends_on[:] = [id_ for id_ in other.depends_on if all(id_ != gone.id for gone in family)]
    return bool(rest) or action != "remove"


def _add(heading: str, sections: list[pb.OutlineSection]) -> bool:
    if not terms(heading) or len(sections) >= MOST_SECTIONS or any(s.heading == heading for s in sections):
        return False
    taken = {section.id for section in sections}
    sections.append(pb.OutlineSection(id=next(f"s{n}" for n in count(1) if f"s{n}" not in taken), heading=heading))
    return True


def _named(name: str, sections: Sequence[pb.OutlineSection]) -> pb.OutlineSection | None:
    """The one section whose heading has exactly these words, or else holds them."""
    words = set(terms(name))
    same = [section for section in sections if set(terms(section.heading)) == words]
    holding = same or [section for section in sections if words <= set(terms(section.heading))]
    return holding[0] if words and len(holding) == 1 else None
