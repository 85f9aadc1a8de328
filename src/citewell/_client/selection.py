"""Finds the part of a report that a person names."""

import re

from citewell import v1 as pb
from citewell.errors import InvalidArgument, one_line


def selection_in(
    report: pb.Report,
    sentences: str = "",
    section: str | None = None,
    text: str | None = None,
    span: tuple[int, int] | None = None,
) -> pb.Selection:
    if span:
        return pb.Selection(start=span[0], end=span[1])
    if section is not None:
        return pb.Selection(sentence_ids=_of_section(report, section))
    if text is not None:
        return _with_words(report, text)
    order = [sentence.id for sentence in report.sentences]
    ids: list[str] = []
    for item in re.sub(r"\s*[-–]\s*", "-", sentences.lower()).replace(",", " ").split():
        first, _, last = item.partition("-")
        known = first in order and last in order
        ends = sorted((order.index(first), order.index(last))) if known else None
        ids += order[ends[0] : ends[1] + 1] if ends else filter(None, (first, last))
    return pb.Selection(sentence_ids=ids)


def _of_section(report: pb.Report, typed: str) -> list[str]:
    wanted = " ".join(typed.lstrip("# ").casefold().split())
    exact = [section for section in report.sections if wanted in (section.heading.casefold(), section.id)]
    matching = exact or [section for section in report.sections if wanted in section.heading.casefold()]
    if len(matching) != 1:
        headings = "; ".join(one_line(section.heading, 60) for section in matching or report.sections)
        problem = "Several headings have" if matching else "No heading has"
        raise InvalidArgument(f"{problem} '{one_line(typed, 60)}'. Choose from: {headings}.")
    own = [section for section in report.sections if matching[0].id in (section.id, section.parent_id)]
    return [id_ for section in own for id_ in section.sentence_ids]


def _with_words(report: pb.Report, typed: str) -> pb.Selection:
    """Whether they were copied from the Markdown or from a page that shows it."""
    words = re.findall(r"[^\W_]+", typed)
    between = r"(?:[\W_]|(?<=\[)\d+(?=\]))*"
    found = list(re.finditer(between.join(map(re.escape, words)), report.markdown, re.IGNORECASE)) if words else []
    found = [m for m in found if any(s.markdown_start <= m.start() < s.markdown_end for s in report.sentences)]
    if len(found) != 1:
        problem = f"{len(found)} places have" if found else "No sentence has"
        raise InvalidArgument(f"{problem} '{one_line(typed, 60)}'; give words that stand in just one place.")
    return pb.Selection(start=found[0].start(), end=found[0].end())
