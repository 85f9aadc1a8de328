"""PlanFields: a language model words the questions if there is one, and finds a table's columns and angles."""

from collections.abc import Iterable, Iterator
from typing import Literal, Protocol

from pydantic import BaseModel

from citewell import v1 as pb
from citewell._reports.output_schema import SUBJECT, read_schema
from citewell._reports.table import LONGEST_NAME, MOST_COLUMNS
from citewell._server.llm import ModelSession, ModelUnavailable, as_data, load_prompt, with_fallback
from citewell._text.grounding import Grounds
from citewell._text.language import language_name
from citewell._text.phrases import Phrases
from citewell.errors import one_line

from .columns import columns_in, field_of
from .fields import Fields

_LONGEST_QUESTION, _MOST_ANGLES = 300, 6
_TOKENS_FOR_A_FIELD = 60


async def plan_fields(
    session: ModelSession | None, plan: pb.Plan, request: pb.PlanFieldsRequest
) -> pb.PlanFieldsResponse:
    """`plan` is what code reads in the question."""
    local: FieldPlanner = LocalFieldPlanner()
    done = await with_fallback("planning", session, ModelFieldPlanner, local, lambda it: it.plan(plan, request))
    return done.stamp(done.value)


class FieldPlanner(Protocol):
    async def plan(self, plan: pb.Plan, request: pb.PlanFieldsRequest) -> pb.PlanFieldsResponse: ...


class LocalFieldPlanner:
    async def plan(self, plan: pb.Plan, request: pb.PlanFieldsRequest) -> pb.PlanFieldsResponse:
        fields, reply = Fields(plan), pb.PlanFieldsResponse(table=request.table)
        reply.plan.MergeFrom(
            pb.Plan(question=plan.question, language=plan.language, domain=plan.domain, historical=plan.historical)
        )
        if request.HasField("output_schema"):
            reply.plan.subject = fields.subject
            reply.fields.extend(fields.of_schema(read_schema(request.output_schema)))
            return reply
        table, fields.subject = reply.table, ""
        if not table.columns:
            table.columns.extend(columns_in(plan.question, has_rows=bool(table.rows or table.per_document)))
        heading = Phrases(plan.language)("table.document" if table.per_document else "table.name")
        table.row_heading = table.row_heading or heading
        reply.fields.extend(field_of(column, fields, per_document=table.per_document) for column in table.columns)
        reply.plan.sub_questions.add(id="rows", question=plan.question)
        reply.plan.queries.add(query=plan.question, keywords=plan.queries[0].keywords if plan.queries else "")
        return reply


class QuestionsReply(BaseModel):
    subject: str = ""
    questions: list[str]


class PlannedColumn(BaseModel):
    name: str
    type: Literal["text", "number", "integer", "boolean", "date", "year"] = "text"
    unit: str = ""
    question: str = ""


class TableReply(BaseModel):
    row_heading: str = ""
    named_rows: list[str] = []
    which_rows: str = ""
    queries: list[str] = []
    columns: list[PlannedColumn]


class ModelFieldPlanner:
    def __init__(self, session: ModelSession) -> None:
        self._session = session

    async def plan(self, plan: pb.Plan, request: pb.PlanFieldsRequest) -> pb.PlanFieldsResponse:
        return await (self._schema if request.HasField("output_schema") else self._table)(plan, request)

    async def _schema(self, plan: pb.Plan, request: pb.PlanFieldsRequest) -> pb.PlanFieldsResponse:
        planned = await LocalFieldPlanner().plan(plan, request)
        listed = list(_with_places(planned.fields, ""))
        lines = (f"{n}. {as_data(f'{place} ({_kind(f)}): {f.question}')}" for n, (place, f) in enumerate(listed, 1))
        task = "\n".join([f"<question>{as_data(plan.question)}</question>", "<fields>", *lines, "</fields>"])
        system, tokens = load_prompt(__package__, "fields"), _TOKENS_FOR_A_FIELD * (len(listed) + 1)
        reply = await self._session.ask(system, task, into=QuestionsReply, max_tokens=tokens)
        if len(reply.questions) != len(listed):
            raise ModelUnavailable("The model did not word one question for each field.")
        if reply.subject and reply.subject.casefold() in plan.question.casefold():
            planned.plan.subject = reply.subject
        for (_, field), question in zip(listed, reply.questions, strict=True):
            _reword(field, question, plan)
        return planned

    async def _table(self, plan: pb.Plan, request: pb.PlanFieldsRequest) -> pb.PlanFieldsResponse:
        given = request.table
        lines = [f"<question>{as_data(plan.question)}</question>"]
        lines += [f"<column>{as_data(f'{each.name} {each.question}'.strip())}</column>" for each in given.columns]
        lines += [f"<row>{as_data(row.name)}</row>" for row in given.rows[:3]]
        lines += ["Each row is one document."] * given.per_document
        lines += [f"The table's language is {language_name(plan.language)}."]
        system, tokens = load_prompt(__package__, "table"), _TOKENS_FOR_A_FIELD * (MOST_COLUMNS + _MOST_ANGLES)
        reply = await self._session.ask(system, "\n".join(lines), into=TableReply, max_tokens=tokens)
        if given.columns and len(reply.columns) != len(given.columns):
            raise ModelUnavailable("The model did not word one question for each column.")
        proposed = [column for column in reply.columns if given.columns or column.name.strip()][:MOST_COLUMNS]
        completed = pb.PlanFieldsRequest(table=given)
        table = completed.table
        table.row_heading = table.row_heading or one_line(reply.row_heading, LONGEST_NAME)
        for column in () if given.columns else proposed:
            kind = pb.ColumnType.Value(f"COLUMN_TYPE_{column.type.upper()}")
            unit = one_line(column.unit, 40) if column.type in ("number", "integer") else ""
            table.columns.add(name=one_line(column.name, LONGEST_NAME), type=kind, unit=unit)
        for name in () if given.rows or given.per_document else dict.fromkeys(map(str.strip, reply.named_rows)):
            if 0 < len(name) <= LONGEST_NAME and name.casefold() in plan.question.casefold():
                table.rows.add(name=name)
        planned = await LocalFieldPlanner().plan(plan, completed)
        for field, own, column in zip(planned.fields, planned.table.columns, proposed, strict=False):
            if not own.question and not (given.per_document and SUBJECT in column.question):
                _reword(field, column.question, plan)
        grounds = Grounds(plan.question)
        which, *queries = (
            grounds.without_inventions(t[:_LONGEST_QUESTION]) for t in (reply.which_rows, *reply.queries)
        )
        planned.plan.sub_questions[0].question = which.strip() or plan.question
        if queries := [query for query in dict.fromkeys(queries) if query.strip()][:_MOST_ANGLES]:
            del planned.plan.queries[:]
            planned.plan.queries.extend(pb.Query(query=query) for query in queries)
        return planned


def _with_places(fields: Iterable[pb.Field], parent: str) -> Iterator[tuple[str, pb.Field]]:
    for field in fields:
        place = "/".join([parent, *field.path])
        yield place, field
        yield from _with_places(field.dependents, place)


def _kind(field: pb.Field) -> str:
    return f"{'list of ' * field.wanted.form.list}{'name' if field.name_key else field.wanted.form.type}"


def _reword(field: pb.Field, question: str, plan: pb.Plan) -> None:
    """A question is shown and searched for, so its only figures and links are the asker's."""
    question, grounds = one_line(question, _LONGEST_QUESTION), Grounds(f"{plan.question}\n{field.question}")
    if question and grounds.gives_figures_and_links(question):
        field.question = field.wanted.question = question
