"""Lists passages for a language model, with a number for each thing that it may pick."""

from collections.abc import Sequence
from itertools import groupby
from typing import TypeVar

from citewell import v1 as pb
from citewell._server.llm import as_data, estimate_tokens
from citewell._text.terms import terms

from ..brief import Brief
from ..findings import Picked
from ..units import Reading, Unit
from .shortlist import shortlist

T = TypeVar("T")

MOST_PICKS = 8
_CODE_LINES = 6
_LONGEST_TOPIC = 80
# After this many passages that do not fit, what room is left is not worth filling.
_MOST_MISFITS = 3


def source_lines(source: pb.Source, label: str, lines: Sequence[str]) -> list[str]:
    dated = source.publish_time.ToDatetime().date() if source.HasField("publish_time") else "undated"
    return ["<source>", f"Title: {as_data(label)} (tier {source.tier}, {dated})", *lines, "</source>"]


def picked_from(numbered: Sequence[T], numbers: Sequence[int]) -> list[T]:
    """A number that names nothing gives nothing."""
    return [numbered[n - 1] for n in dict.fromkeys(numbers[:MOST_PICKS]) if 1 <= n <= len(numbered)]


def list_passages(brief: Brief, room: int) -> tuple[str, list[Picked]]:
    """The best that fit in `room` tokens, source by source and in their authors' order; and what each number names."""
    shown = _fitting(brief, room)
    order = {id_: place for place, id_ in enumerate(dict.fromkeys(reading.source.id for reading in shown))}
    in_order = sorted(shown, key=lambda reading: (order[reading.source.id], reading.passage.start))
    lines: list[str] = []
    numbered: list[Picked] = []
    for id_, of_source in groupby(in_order, key=lambda reading: reading.source.id):
        own: list[str] = []
        for heading, readings in groupby(of_source, key=_heading):
            own.append(f"Under: {as_data(heading)}")
            for reading in readings:
                own += [f"[{number}] {text}" for number, text in enumerate(shown[reading], len(numbered) + 1)]
                numbered += [(reading, unit) for unit in reading.units]
        lines += source_lines(brief.sources[id_], brief.sources[id_].title, own)
    return "\n".join(lines), numbered


def _fitting(brief: Brief, room: int) -> dict[Reading, list[str]]:
    shown: dict[Reading, list[str]] = {}
    misfits = 0
    for reading in shortlist(brief):
        units = reading.units
        texts = [_shown(unit, before, brief) for before, unit in zip([None, *units], units, strict=False)]
        cost = estimate_tokens("\n[100] ".join([_heading(reading), *texts])) + 30
        if texts and cost <= room:
            shown[reading], room = texts, room - cost
        elif shown and (misfits := misfits + 1) == _MOST_MISFITS:
            break
    return shown


def _heading(reading: Reading) -> str:
    topic = reading.topic if len(reading.topic) <= _LONGEST_TOPIC else f"{reading.topic[:_LONGEST_TOPIC]}…"
    path = [topic if heading == reading.topic else heading for heading in (*reading.headings[-2:], reading.topic)]
    return " > ".join(heading for heading in dict.fromkeys(path) if heading != reading.title) or reading.title


def _shown(unit: Unit, before: Unit | None, brief: Brief) -> str:
    if unit.quote.kind == pb.BLOCK_KIND_CODE:
        return "(code)\n" + as_data(unit.text if brief.wants_one_fact else _abridged(unit.text, brief))
    opens_table = unit.table_header and (before is None or before.block != unit.block)
    return "(table)\n" + as_data(unit.with_header) if opens_table else as_data(unit.text)


def _abridged(code: str, brief: Brief) -> str:
    """Enough to tell what it shows: the lines with most of the part's words. A finding quotes it whole."""
    lines = [line for line in code.splitlines() if line.strip()]
    if len(lines) <= _CODE_LINES + 1:
        return code
    wanted = set(terms(" ".join(brief.wordings)))
    worth = [len(wanted.intersection(terms(line))) for line in lines]
    kept = set(sorted(range(len(lines)), key=lambda index: -worth[index])[:_CODE_LINES])
    return "\n".join(line if n in kept else "…" for n, line in enumerate(lines) if n in kept or n - 1 in kept or not n)
