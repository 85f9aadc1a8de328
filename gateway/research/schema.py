"""Fills a JSON Schema. An object is a node with several values; an array is a node for its items, then one for each."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.struct_pb2 import Value

from citewell import v1 as pb
from citewell._reports.output_schema import child_pointer
from citewell._reports.table import MOST_COLUMNS

from ..runtime.context import RunContext
from ..runtime.store.entries import Entry
from . import events
from .nodes import lookup_plan
from .rows import Research, Subject, plan_fields

Path = tuple[str | int, ...]


async def fill_schema(context: RunContext) -> pb.Report:
    request = context.run.request
    context.emit(Entry([events.progress(pb.STAGE_INTENT)]))
    planned = await plan_fields(context, "plan", request, request.question)
    subject = Subject(planned.plan.subject)
    plan = lookup_plan(planned.plan, (subject.fill(field.question) for field in planned.fields))
    context.emit(Entry([events.planned(plan)]))
    research = Research(context, request, plan)
    form = _Form(research, finds_rows=planned.method == pb.METHOD_LANGUAGE_MODEL)
    await form.fill(subject, planned.fields)
    ParseDict(form.output(), research.values.output)
    return await research.report(leaf.cell.confidence for leaf in research.values.fields)


class _Form:
    """Nodes run freely. Their results are taken in the order of their beginning, so what they add has a fixed order."""

    def __init__(self, research: Research, *, finds_rows: bool) -> None:
        self._research, self._finds_rows = research, finds_rows
        self._pending: deque[tuple[Awaitable[Any], Callable[[Any], None]]] = deque()
        self._leaves: dict[Path, pb.FieldValue] = {}
        self._nodes = 0

    async def fill(self, subject: Subject, fields: Sequence[pb.Field]) -> None:
        self._ask((), subject, fields)
        while self._pending:
            task, take = self._pending.popleft()
            take(await task)

    def output(self) -> Any:
        root: dict[Any, Any] = {}
        ranks = {
            path[:end]: rank for rank, path in reversed(list(enumerate(self._leaves))) for end in range(len(path) + 1)
        }
        for path in sorted(self._leaves, key=lambda path: [ranks[path[:end]] for end in range(len(path) + 1)]):
            leaf, holder = self._leaves[path], root
            *keys, last = ("", *path)
            for key in keys:
                holder = holder.setdefault(key, {})
            holder[last] = MessageToDict(leaf.cell.value) if leaf.cell.HasField("value") else None
            self._research.values.fields.append(leaf)
        return _with_lists(root[""])

    def _ask(self, at: Path, subject: Subject, fields: Sequence[pb.Field]) -> None:
        arrays = [field for field in fields if field.wanted.form.list and self._finds_rows]
        values = [field for field in fields if field not in arrays]
        for start in range(0, len(values), MOST_COLUMNS):
            self._ask_values(at, subject, values[start : start + MOST_COLUMNS])
        for field in arrays:
            task = self._research.begin_finding(self._node(subject, [field], pb.GOAL_ROWS))
            self._pending.append((task, partial(self._take_rows, at, subject, field)))

    def _ask_values(self, at: Path, subject: Subject, fields: Sequence[pb.Field]) -> None:
        task = self._research.begin(self._node(subject, fields, pb.GOAL_VALUES))
        self._pending.append((task, partial(self._take_values, at, subject, fields)))

    def _node(self, subject: Subject, fields: Sequence[pb.Field], goal: pb.Goal.ValueType) -> pb.Node:
        self._nodes += 1
        return self._research.node(f"fields{self._nodes}", subject, fields, goal)

    def _take_values(self, at: Path, subject: Subject, fields: Sequence[pb.Field], result: pb.NodeResult) -> None:
        self._research.keep(result)
        self._research.record(result)
        for index, field in enumerate(fields):
            cell = self._research.cell(result, index)
            if cell.state == pb.CELL_STATE_AMBIGUOUS:
                cell.confidence.reason = "".join(result.answers[index].gaps[:1])
            chain = result.answers[index].chain if cell.HasField("value") else []
            if field.wanted.form.list and chain:
                self._set_items(
                    at, subject, field, [(_item(cell, each), chain) for each in cell.value.list_value.values]
                )
            else:
                self._set((*at, *field.path), subject, field, cell, chain)

    def _take_rows(self, at: Path, subject: Subject, field: pb.Field, found: pb.FoundRows) -> None:
        for result in found.passes:
            self._research.keep(result)
            self._research.record(result)
        if found.completeness == pb.COMPLETENESS_MATCHING_DOCUMENTS:
            return self._ask_values(at, subject, [field])
        items = {}
        for row in (row for row in found.rows if row.HasField("value")):
            confidence = next(each.assessment.confidence for each in found.passes if row in each.findings)
            cell = pb.Cell(
                state=pb.CELL_STATE_FILLED, citation_ids=self._research.cite(row.quotes), confidence=confidence
            )
            items[str(row.value)] = _item(cell, row.value), [row]
        return self._set_items(at, subject, field, list(items.values()))

    def _set_items(
        self, at: Path, subject: Subject, field: pb.Field, items: Sequence[tuple[pb.Cell, Sequence[pb.Finding]]]
    ) -> None:
        if len(items := items[: field.max_items]) < max(1, field.min_items):
            self._set((*at, *field.path), subject, field, pb.Cell(state=pb.CELL_STATE_NOT_STATED), [])
            return
        for index, (cell, chain) in enumerate(items):
            self._set((*at, *field.path, index), subject, field, cell, chain)

    def _set(self, path: Path, subject: Subject, field: pb.Field, cell: pb.Cell, chain: Sequence[pb.Finding]) -> None:
        """A value cites what named its subject too. An object's other fields stay null if it has no name."""
        if chain:
            basis = self._research.cite(quote for link in subject.findings for quote in link.quotes)
            cell.citation_ids[:] = dict.fromkeys([*basis, *cell.citation_ids])
            cell.confidence.score = round(cell.confidence.score * subject.score, 4)
        names_an_object = field.HasField("name_key") and (bool(chain) or not field.wanted.form.list)
        own, pointer = (*path, field.name_key) if names_an_object else path, ""
        for key in own:
            pointer = child_pointer(pointer, key)
        self._leaves[own] = pb.FieldValue(pointer=pointer, question=subject.fill(field.question), cell=cell)
        if names_an_object and chain:
            named = Subject(cell.value.string_value, [*subject.findings, *chain], score=cell.confidence.score)
            self._ask(path, named, field.dependents)
        elif names_an_object:
            unnamed = Subject(field.wanted.name)
            for other in field.dependents:
                self._set((*path, *other.path), unnamed, other, pb.Cell(state=pb.CELL_STATE_NOT_STATED), [])


def _item(cell: pb.Cell, value: Value) -> pb.Cell:
    item = deepcopy(cell)
    item.value.CopyFrom(value)
    return item


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    filled = {key: _with_lists(each) for key, each in value.items()}
    return [filled[index] for index in sorted(filled)] if 0 in filled else filled
