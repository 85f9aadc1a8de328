"""An outline as the Markdown that people write and edit. A template is the same thing.

# Findings (core)
Set out what the evidence shows.
Builds on: Background

## Costs
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from citewell import v1 as pb
from citewell._text.language import detect_language
from citewell._text.phrases import Phrases
from citewell.errors import InvalidArgument, one_line

MAX_TEMPLATE_BYTES = 5 * 1024 * 1024
MOST_SECTIONS = 100
MOST_HEADINGS = 10_000
LONGEST_HEADING = 200
LONGEST_PURPOSE = 500

_LONGEST_LINE = 4 * LONGEST_PURPOSE
_LONGEST_BARE_HEADING = 80
_CORE_WORDS = "core section|core|required|核心章节|核心章節|核心|必填"
_CORE_MARK = re.compile(rf"(\\.)| ?(\*{{0,2}})[(\[（【](?:{_CORE_WORDS})[)\]）】]\2", re.IGNORECASE)
_LABEL = re.compile(
    r"[*_]*(?:(?P<purpose>purpose|description|功能概述|目的|用途|说明)"
    rf"|(?P<core>(?:is |是否为?)?(?:{_CORE_WORDS}))"
    r"|(?P<depends>builds on|depends on|基于|依赖))[*_]* ?[:：][*_]* ?(?P<value>.*)",
    re.IGNORECASE,
)
_YES, _NO = {"true", "yes", "y", "是"}, {"false", "no", "n", "否", "none", "无", "-", ""}
_HASHES = re.compile(r"(#{1,6})(?: |(?=[^\x00-\x7f]|[A-Z][a-z]))(.*?)(?: #+)?")
_FENCE = re.compile("`{3,}(?!.*`)|~{3,}")
_RULE = re.compile(r"={3,}|-{3,}|\*{3,}")
_ITEM = re.compile(
    r"[-*+•] |(?P<sub>\d+(?:\.\d+)+\.? |[（(][一二三四五六七八九十]+[)）])|\d+[.)] |[\d一二三四五六七八九十]+、"
)
_LEAD_IN = re.compile(r"(?:> ?)*(?:[-*+•] )?")
_EMPHASIS = re.compile(r"(\*\*|__|\*)(?=\S)([^*]+)(?<!\\)\1")
_ESCAPED = re.compile(r"\\([^\w\s]|_)")


@dataclass
class Entry:
    """A heading as it was written, with the lines below it."""

    level: int
    heading: str
    lines: list[str] = field(default_factory=list)


def parse_outline(text: str, *, field: str = "report_template") -> list[pb.OutlineSection]:
    """The sections of an outline, with the ids s1, s2, …. Errors name `field`. Cycles are left to the planner."""
    if (size := len(text.encode(errors="replace"))) > MAX_TEMPLATE_BYTES:
        problem = f"The template has {size:,} bytes; the limit is 5 MB of Markdown."
        raise InvalidArgument(problem, reason="TEMPLATE_TOO_LARGE", field=field)
    if text.count("\n#") > MOST_HEADINGS:
        raise InvalidArgument(
            f"The outline has over {MOST_HEADINGS:,} headings.", reason="TOO_MANY_SECTIONS", field=field
        )
    entries = two_levels(outline_entries(text))
    if not entries:
        problem = "The outline has no headings. Begin each section with a line such as '# Background'."
        raise InvalidArgument(problem, reason="NO_HEADINGS", field=field)
    if len(entries) > MOST_SECTIONS:
        problem = f"The outline has {len(entries):,} sections; the limit is {MOST_SECTIONS}."
        raise InvalidArgument(problem, reason="TOO_MANY_SECTIONS", field=field)
    sections, premises = zip(*sections_of(entries), strict=True)
    for section, names in zip(sections, premises, strict=True):
        if len(section.heading) > LONGEST_HEADING:
            problem = f"The heading '{section.heading[:40]}…' is too long; the limit is {LONGEST_HEADING} characters."
            raise InvalidArgument(problem, reason="HEADING_TOO_LONG", field=field)
        if unknown := link(section, names, sections):
            problem = f"'{section.heading}' builds on '{unknown[0][:80]}', but no section has that heading."
            raise InvalidArgument(problem, reason="SECTION_UNKNOWN", field=field)
    return list(sections)


def render_outline(sections: Sequence[pb.OutlineSection], language: str = "") -> str:
    """The text that `parse_outline` reads back. Its marks are in the given language, or else the headings'."""
    language = language or detect_language(" ".join(section.heading for section in sections))
    phrases, names = Phrases(language), _names(sections)
    blocks = []
    for section in sections:
        mark = phrases("outline.core") if section.core else ""
        lines = [f"{'##' if section.parent_id else '#'} {_escaped(section.heading)}{mark}"]
        if purpose := _escaped(section.purpose):
            misread = _LABEL.match(purpose) or not purpose[0].isalnum()
            lines.append(phrases("outline.purpose", text=purpose) if misread else purpose)
        premises = [names[premise] for premise in section.depends_on if premise in names]
        lines += [phrases("outline.builds_on", heading=_escaped(name)) for name in premises]
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def outline_entries(text: str) -> list[Entry]:
    """Its Markdown headings; or, where it has none, the items of its list; or its lines, if all are short."""
    lines = list(_lines(text))
    entries: list[Entry] = []
    for number, (_, line) in enumerate(lines):
        underline = lines[number + 1][1] if number + 1 < len(lines) else ""
        if hashes := _HASHES.fullmatch(line):
            entries.append(Entry(len(hashes[1]), hashes[2]))
        elif line and _RULE.fullmatch(underline) and underline[0] != "*" and not (number and lines[number - 1][1]):
            entries.append(Entry(1 if underline[0] == "=" else 2, line))
        elif entries and line and not _RULE.fullmatch(line):
            entries[-1].lines.append(line)
    return [entry for entry in entries or _listed(lines) if _unmarked(entry.heading)[0]]


def two_levels(entries: Sequence[Entry]) -> list[Entry]:
    """The entries at levels 1 and 2. A deeper heading becomes a line of the section that holds it."""
    above: list[int] = []
    depths = []
    for entry in entries:
        above = [level for level in above if level < entry.level] + [entry.level]
        depths.append(len(above))
    # A lone heading above two more levels is the document's title.
    titled = int(depths.count(1) == 1 and max(depths) > 2)
    kept: list[Entry] = []
    for entry, depth in zip(entries[titled:], depths[titled:], strict=True):
        if depth - titled <= 2:
            kept.append(Entry(depth - titled, entry.heading, list(entry.lines)))
        else:
            kept[-1].lines += [f"{entry.heading}{':' if entry.lines else '.'}", *entry.lines]
    return kept


def sections_of(entries: Sequence[Entry]) -> Iterator[tuple[pb.OutlineSection, list[str]]]:
    """For each entry of `two_levels`, its section, and what it says that it builds on."""
    parent = ""
    for number, entry in enumerate(entries, 1):
        heading, core = _unmarked(entry.heading)
        section = pb.OutlineSection(id=f"s{number}", heading=heading, core=core)
        section.parent_id, parent = (parent, parent) if entry.level > 1 else ("", section.id)
        purpose, premises = [], []
        for line in entry.lines[: 2 * MOST_SECTIONS]:
            line = _LEAD_IN.sub("", line, count=1)
            label = _LABEL.fullmatch(line)
            answer = label["value"].lower().strip(".。*") if label else ""
            if label and label["depends"]:
                premises.append(label["value"])
            elif label and label["core"] and answer in _YES | _NO:
                section.core |= answer in _YES
            else:
                line, core = _unmarked(label["value"] if label and label["purpose"] else line)
                section.core |= core
                purpose.append(line)
        section.purpose = one_line(" ".join(purpose), LONGEST_PURPOSE)
        yield section, premises


def link(section: pb.OutlineSection, premises: Sequence[str], sections: Sequence[pb.OutlineSection]) -> list[str]:
    """Sets what the section depends on, and returns the names that are no section's."""
    exact = {name: id_ for id_, name in _names(sections).items()}
    loose = {_key(name): id_ for name, id_ in reversed(exact.items())}
    unknown = []
    for line in map(_plain, premises):
        names = [line] if line in exact or _key(line) in loose else re.split("[;,；，、]", line)
        for name in map(str.strip, names):
            found = exact.get(name) or loose.get(_key(name))
            if found and found not in section.depends_on:
                section.depends_on.append(found)
            elif not found and _key(name) not in _NO:
                unknown.append(name)
    return unknown


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line's indent and words, without front matter, comments and code."""
    text = re.sub("\x1b\\[[0-9;]{0,20}m", "", text)
    text = re.sub(r"\r\n?", "\n", text).lstrip("\ufeff").strip("\n")
    text = re.sub(r"\A---\n\w+:.{0,5000}?\n---\n", "", text, flags=re.DOTALL)
    # Models, and people who copy from them, put a fence around the whole.
    if whole := re.fullmatch(r"```(?:markdown|md)?\n(.*)\n```\s*", text, flags=re.DOTALL):
        text = whole[1]
    fence = ""
    for raw in re.sub(r"(?<!\\)<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL).split("\n"):
        line = " ".join(raw[:_LONGEST_LINE].split()) if raw.isprintable() else one_line(raw, _LONGEST_LINE)
        opener = _FENCE.match(line)
        if fence:
            fence = "" if line.startswith(fence) else fence
        elif opener:
            fence = opener[0]
        else:
            yield len(raw) - len(raw.lstrip()), line


def _listed(lines: Sequence[tuple[int, str]]) -> list[Entry]:
    entries: list[Entry] = []
    for indent, line in lines:
        if item := _ITEM.match(line):
            entries.append(Entry(2 * indent + (2 if item["sub"] else 1), line[item.end() :]))
        elif entries and line:
            entries[-1].lines.append(line)
    if entries or any(len(line) > _LONGEST_BARE_HEADING or line.endswith((".", "。")) for _, line in lines):
        return entries
    return [Entry(indent, line) for indent, line in lines if any(map(str.isalnum, line))]


def _names(sections: Sequence[pb.OutlineSection]) -> dict[str, str]:
    """What each section is called where another builds on it: its heading, with "(2)" if that came before."""
    names: dict[str, str] = {}
    for section in sections:
        name = heading = one_line(section.heading, _LONGEST_LINE)
        count = 1
        while name in names.values():
            count += 1
            name = f"{heading} ({count})"
        names[section.id] = name
    return names


def _key(name: str) -> str:
    return _ITEM.sub("", name, count=1).casefold().strip(" .。\"'“”")


def _unmarked(text: str) -> tuple[str, bool]:
    """The plain text without its core mark, and whether it had one. An escaped mark is text."""
    rest = _CORE_MARK.sub(r"\1", text)
    return _plain(rest), rest != text


def _plain(text: str) -> str:
    whole = _EMPHASIS.fullmatch(text.strip())
    return _ESCAPED.sub(r"\1", whole[2] if whole else text).strip()


def _escaped(text: str) -> str:
    special = rf"[\\*]|^_|<(?=[!/a-z])|#(?=#*$)|[(\[（【](?=(?:{_CORE_WORDS})[)\]）】])|_(?=_*$)"
    return re.sub(special, r"\\\g<0>", one_line(text, _LONGEST_LINE), flags=re.IGNORECASE)
