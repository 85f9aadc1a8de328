"""Plans with one call to a language model."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell._reports.angles import angle_name
from citewell._reports.layers import leaves
from citewell._reports.outline import LONGEST_HEADING
from citewell._server.llm import ModelSession, as_data, load_prompt
from citewell._text.language import language_name
from citewell._text.phrases import Phrases

from .local import strategy_for
from .outlined import MOST_QUERIES, add_part, angle_named_in, keep_one_query_each_first, planned_before
from .parts import Asked, checked_part
from .revised import UNDER, restore_outline

T = TypeVar("T")

_USUAL_ANGLE = {"implementation": pb.ANGLE_HOW_TO, "best_practice": pb.ANGLE_BEST_PRACTICE}
_WORDS_PER_SECTION = 250
_TOKENS_PER_PART = 160
_PARTS_THAT_REMARKS_ADD = 4
_REVISE = (
    "Plan again. Make the changes that the asker's remarks call for, and keep the other parts as they are. "
    f"A part that stands under a higher heading has both in its heading, as in `Costs{UNDER}Fees`."
)
_DEPENDENCIES = (
    "`builds_on` has a list for each part: the earlier parts whose findings it needs before it can be researched."
)


class SectionPart(BaseModel):
    section: int
    question: str
    query: str
    native_query: str = ""


class OutlineReply(BaseModel):
    sections: list[SectionPart] = Field(min_length=1)


# Lists in place of an object for each part, and all that search needs first: a run waits for every token of this.
class PlanReply(BaseModel):
    kind: Literal["fact", "concept", "implementation", "best_practice"]
    domain: Literal["general", "software", "science", "medicine", "business", "law", "humanities"]
    headings: list[str]
    queries: list[str] = Field(min_length=1)
    native_queries: list[str] = []
    background: list[int] = []
    questions: list[str] = []
    subject: str = ""
    historical: bool = False


class DependentPlanReply(PlanReply):
    builds_on: list[list[int]] = []


async def plan_with_model(
    model: ModelSession,
    fallback: pb.Plan,
    request: pb.PlanResearchRequest,
    limits: pb.Limits,
    on_sketch: Callable[[pb.Plan], None] | None = None,
) -> pb.Plan | None:
    """None if nothing of the reply can be used. `on_sketch` may get the queries before the rest is known."""
    most_parts = max(1, min(limits.queries_per_round, max(3, limits.target_words // _WORDS_PER_SECTION + 1)))
    lines = _question_lines(fallback, request)
    if request.remarks:
        most_parts = min(max(most_parts, len(request.previous.outline) + _PARTS_THAT_REMARKS_ADD), MOST_QUERIES)
        lines += [*_sections("previous_plan", leaves(request.previous.outline), request.previous), _REVISE]
        lines.append(f"<remarks>{as_data(request.remarks)}</remarks>")
    lines.append(f"The report's language is {language_name(fallback.language)}. Plan at most {most_parts} parts.")
    if request.with_dependencies:
        lines.append(_DEPENDENCIES)
    asked = _given(fallback, request)

    def to_plan(reply: PlanReply) -> pb.Plan:
        plan = _to_plan(reply, most_parts, fallback, asked)
        del plan.queries[max(limits.queries_per_round, len(plan.sub_questions)) :]
        return plan

    def sketch(reply: PlanReply) -> None:
        if on_sketch and (plan := to_plan(reply)).queries:
            on_sketch(plan)

    reply = await model.ask(
        load_prompt(__package__, "plan"),
        "\n".join(lines),
        into=DependentPlanReply if request.with_dependencies else PlanReply,
        max_tokens=200 + _TOKENS_PER_PART * most_parts,
        early=("questions", sketch) if on_sketch else None,
    )
    plan = to_plan(reply)
    if request.remarks:
        restore_outline(plan, request.previous)
    return plan if plan.sub_questions else None


async def plan_outline_with_model(model: ModelSession, fallback: pb.Plan, request: pb.PlanResearchRequest) -> pb.Plan:
    """The outline stays as it is. A section that the model skips keeps what the rules planned for it."""
    plan = pb.Plan()
    plan.CopyFrom(fallback)
    new = [section for section in leaves(plan.outline) if not planned_before(section, request.previous)]
    if not (new := new[:MOST_QUERIES]):
        return fallback
    lines = [*_question_lines(plan, request), *_sections("sections", new, plan, planned=False)]
    lines.append(f"The report's language is {language_name(plan.language)}.")
    reply = await model.ask(
        load_prompt(__package__, "outline"), "\n".join(lines), into=OutlineReply, max_tokens=_TOKENS_PER_PART * len(new)
    )
    parts, asked = {part.section: part for part in reply.sections}, _given(plan, request)
    order = {part.id: position for position, part in enumerate(plan.sub_questions)}
    for number, section in enumerate(new, 1):
        if (part := parts.get(number)) is None:
            continue
        angle = angle_named_in(f"{section.heading}, {part.query}") or pb.ANGLE_DIRECT
        if planned := checked_part(
            part.question, [part.query, part.native_query], angle, plan, asked, background=False
        ):
            [id_] = section.sub_question_ids
            plan.sub_questions.remove(next(old for old in plan.sub_questions if old.id == id_))
            for query in [query for query in plan.queries if query.sub_question_id == id_]:
                plan.queries.remove(query)
            add_part(plan, section, id_, *planned)
    plan.sub_questions.sort(key=lambda part: order[part.id])
    keep_one_query_each_first(plan)
    return plan


def _question_lines(plan: pb.Plan, request: pb.PlanResearchRequest) -> list[str]:
    replies = [
        f"<clarification>{as_data(turn.question)} {as_data(turn.answer)}</clarification>"
        for turn in request.clarifications
        if turn.answer.strip()
    ]
    return [f"<question>{as_data(plan.question)}</question>", *replies]


def _sections(tag: str, sections: Sequence[pb.OutlineSection], plan: pb.Plan, *, planned: bool = True) -> list[str]:
    headings = {section.id: section.heading for section in plan.outline}
    questions = {part.id: part.question for part in plan.sub_questions if planned}
    lines = []
    for number, section in enumerate(sections, 1):
        heading = UNDER.join(filter(None, [headings.get(section.parent_id), section.heading]))
        purpose = section.purpose or " ".join(questions.get(id_, "") for id_ in section.sub_question_ids)
        lines.append(f"{number}. {as_data(heading)}: {as_data(purpose)}")
    return [f"<{tag}>", *lines, f"</{tag}>"]


def _given(plan: pb.Plan, request: pb.PlanResearchRequest) -> Asked:
    sections = (f"{section.heading}\n{section.purpose}" for section in (*request.outline, *request.previous.outline))
    return Asked(plan.question, request.remarks, *sections)


def _to_plan(reply: PlanReply, most_parts: int, fallback: pb.Plan, asked: Asked) -> pb.Plan:
    kind = pb.QuestionKind.Value(f"QUESTION_KIND_{reply.kind.upper()}")
    plan = pb.Plan(
        question=fallback.question,
        language=fallback.language,
        domain=pb.Domain.Value(f"DOMAIN_{reply.domain.upper()}"),
        kind=kind,
        strategy=strategy_for(kind, compares=fallback.strategy == pb.STRATEGY_COMPARISON),
        subject=asked.cleaned(reply.subject) or fallback.subject,
        historical=reply.historical,
    )
    numbers = range(1, min(len(reply.queries), most_parts) + 1)
    any_core = not set(numbers) <= set(reply.background)
    builds_on = reply.builds_on if isinstance(reply, DependentPlanReply) else []
    ids: dict[int, str] = {}
    for number in numbers:
        if section := _add_section(plan, reply, number, asked, background=any_core and number in reply.background):
            # Only earlier parts count, so a model cannot make a cycle.
            named = dict.fromkeys(_entry(builds_on, number) or ())
            section.depends_on.extend(ids[earlier] for earlier in named if earlier in ids)
            ids[number] = section.id
    plan.sub_questions.sort(key=lambda part: part.background)
    plan.queries.sort(key=lambda query: query.priority)
    return plan


def _add_section(
    plan: pb.Plan, reply: PlanReply, number: int, asked: Asked, *, background: bool
) -> pb.OutlineSection | None:
    columns = (reply.headings, reply.questions, reply.queries, reply.native_queries)
    heading, question, *searches = (_entry(column, number) or "" for column in columns)
    angle = angle_named_in(f"{heading}, {searches[0]}") or _USUAL_ANGLE.get(reply.kind, pb.ANGLE_DIRECT)
    planned = checked_part(question, searches, angle, plan, asked, background=background)
    if not planned or any(planned[0].keywords[0] in known.keywords for known in plan.sub_questions):
        return None
    place = len(plan.sub_questions) + 1
    heading = asked.whole(heading) or Phrases(plan.language)(f"heading.{angle_name(angle)}")
    section = plan.outline.add(id=f"part-{place}", heading=heading[:LONGEST_HEADING])
    add_part(plan, section, f"q{place}", *planned)
    return section


def _entry(column: Sequence[T], number: int) -> T | None:
    """A model may give a list too few entries."""
    return column[number - 1] if number <= len(column) else None
