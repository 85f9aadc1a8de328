"""Which sentences a selection means."""

from collections.abc import Iterator, Sequence

from citewell import v1 as pb
from citewell._server import limits
from citewell.errors import InvalidArgument, one_line

from .parts import PROSE, ROWS, Line, Part, lines_in, parts_of


def selected(report: pb.Report, request: pb.RefineRequest) -> list[Line]:
    """Those of the selected sentences that the action can work on, in reading order."""
    ids = _ids(report, request.selection)
    limits.check_size(len(ids), limits.MOST_CLAIMS, "The selection has {} sentences", "selection")
    lines = [line for line in lines_in(parts_of(report)) if line.key in ids and _suits(line, request.action)]
    if not any(line.is_claim for line in lines):
        raise InvalidArgument(
            "The selection has nothing that this action can work on. Headings and notes on the run are never "
            "refined, unsupported sentences can only be verified, tables are not reworded, and code is not verified.",
            reason="NOTHING_SELECTED",
            field="selection",
        )
    return lines


def stretches(parts: Sequence[Part], lines: Sequence[Line]) -> Iterator[range]:
    """Where each unbroken run of the lines stands among the parts."""
    keys, start = {line.key for line in lines}, 0
    for index, part in enumerate([*parts, Part()]):
        if part.key not in keys:
            if any(line.is_claim for line in lines_in(parts[start:index])):
                yield range(start, index)
            start = index + 1


def _ids(report: pb.Report, selection: pb.Selection) -> set[str]:
    if ids := set(selection.sentence_ids):
        if unknown := ids - {sentence.id for sentence in report.sentences}:
            message = f"Version {report.version} has no sentence '{one_line(min(unknown), 40)}'."
            raise InvalidArgument(message, reason="SENTENCE_NOT_FOUND", field="selection.sentence_ids")
        return ids
    start, end, length = selection.start, selection.end, len(report.markdown)
    if not start and not end:
        raise InvalidArgument("Select sentences by their ids, or by a range of the Markdown.", field="selection")
    if not 0 <= start < end <= length:
        message = f"{start} to {end} is no range of version {report.version}, which has {length:,} code points."
        raise InvalidArgument(message, field="selection")
    return {each.id for each in report.sentences if each.markdown_start < end and start < each.markdown_end}


def _suits(line: Line, action: pb.RefineAction.ValueType) -> bool:
    if action == pb.REFINE_ACTION_VERIFY:
        short = len(line.sentence.text) <= limits.LONGEST_STATEMENT
        return line.is_claim and short and line.layout in (*PROSE, pb.LAYOUT_TABLE_ROW)
    if line.sentence.check.method == pb.CHECK_METHOD_RECORD or (line.is_claim and not line.citations):
        return False
    return line.layout not in ROWS or action in (pb.REFINE_ACTION_EXPAND, pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH)
