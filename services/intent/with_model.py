"""Plans with one call to a language model."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell.llm import ModelSession, as_data, load_prompt
from citewell.phrases import Phrases
from citewell.reports.angles import ANGLE_NAMES, search_cues
from citewell.reports.layers import leaves
from citewell.reports.outline import LONGEST_HEADING
from citewell.text.grounding import Grounds
from citewell.text.language import detect_language, language_name
from citewell.text.terms import terms

from .local import strategy_for
from .outlined import MOST_QUERIES, add_part, keep_one_query_each_first, planned_before
from .revised import UNDER, restore_outline

_ANGLES = {name: angle for angle, name in ANGLE_NAMES.items()}
_WORDS_PER_SECTION = 250
_LONGEST_TEXT = 300
_TOKENS_PER_PART = 160
_PARTS_THAT_REMARKS_ADD = 4
_REVISE = (
    "Plan again. Make the changes that the asker's remarks call for, and keep the other parts as they are. "
    f"A part that stands under a higher heading has both in `heading`, as in `Costs{UNDER}Fees`."
)
_DEPENDENCIES = (
    "`builds_on` lists the earlier parts, numbered from 1, whose findings a part needs before it can be researched."
)

_Angle = Literal["direct", "definition", "how_to", "best_practice", "troubleshooting", "latest", "comparison"]


class PlannedPart(BaseModel):
    heading: str
    question: str
    core: bool = True
    angle: _Angle
    query: str
    native_query: str = ""


class DependentPart(PlannedPart):
    builds_on: list[int] = []


class SectionPart(BaseModel):
    section: int
    question: str
    angle: _Angle
    query: str
    native_query: str = ""


SearchedPart = PlannedPart | SectionPart


class OutlineReply(BaseModel):
    sections: list[SectionPart] = Field(min_length=1)


class PlanReply(BaseModel):
    kind: Literal["fact", "concept", "implementation", "best_practice"]
    domain: Literal["general", "software", "science", "medicine", "business", "law", "humanities"]
    subject: str
    historical: bool = False
    parts: list[PlannedPart] = Field(min_length=1)


class DependentPlanReply(PlanReply):
    parts: list[DependentPart] = Field(min_length=1)  # type: ignore[assignment]


async def plan_with_model(
    model: ModelSession, fallback: pb.Plan, request: pb.PlanResearchRequest, limits: pb.Limits
) -> pb.Plan | None:
    """None if nothing of the reply can be used."""
    most_parts = max(1, min(limits.queries_per_round, max(3, limits.target_words // _WORDS_PER_SECTION + 1)))
    lines = _asked(fallback, request)
    if request.remarks:
        most_parts = min(max(most_parts, len(request.previous.outline) + _PARTS_THAT_REMARKS_ADD), MOST_QUERIES)
        lines += [*_sections("previous_plan", leaves(request.previous.outline), request.previous), _REVISE]
        lines.append(f"<remarks>{as_data(request.remarks)}</remarks>")
    lines.append(f"The report's language is {language_name(fallback.language)}. Plan at most {most_parts} parts.")
    if request.with_dependencies:
        lines.append(_DEPENDENCIES)
    into = DependentPlanReply if request.with_dependencies else PlanReply
    reply = await model.ask(
        load_prompt(__package__, "plan"), "\n".join(lines), into=into, max_tokens=200 + _TOKENS_PER_PART * most_parts
    )
    reply.parts = reply.parts[:most_parts]
    plan = _to_plan(reply, fallback, _grounds(fallback, request))
    del plan.queries[max(limits.queries_per_round, len(plan.sub_questions)) :]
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
    lines = [*_asked(plan, request), *_sections("sections", new, plan, planned=False)]
    lines.append(f"The report's language is {language_name(plan.language)}.")
    reply = await model.ask(
        load_prompt(__package__, "outline"), "\n".join(lines), into=OutlineReply, max_tokens=_TOKENS_PER_PART * len(new)
    )
    parts, grounds = {part.section: part for part in reply.sections}, _grounds(plan, request)
    order = {part.id: position for position, part in enumerate(plan.sub_questions)}
    for number, section in enumerate(new, 1):
        if number in parts and (planned := _checked_part(parts[number], plan, grounds, background=False)):
            [id_] = section.sub_question_ids
            plan.sub_questions.remove(next(part for part in plan.sub_questions if part.id == id_))
            for query in [query for query in plan.queries if query.sub_question_id == id_]:
                plan.queries.remove(query)
            add_part(plan, section, id_, *planned)
    plan.sub_questions.sort(key=lambda part: order[part.id])
    keep_one_query_each_first(plan)
    return plan


def _asked(plan: pb.Plan, request: pb.PlanResearchRequest) -> list[str]:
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


def _grounds(plan: pb.Plan, request: pb.PlanResearchRequest) -> Grounds:
    """The plan is streamed before there is any evidence, so its only figures and links are the asker's."""
    sections = (f"{section.heading}\n{section.purpose}" for section in (*request.outline, *request.previous.outline))
    return Grounds("\n".join([plan.question, request.remarks, *sections]))


def _to_plan(reply: PlanReply, fallback: pb.Plan, grounds: Grounds) -> pb.Plan:
    kind = pb.QuestionKind.Value(f"QUESTION_KIND_{reply.kind.upper()}")
    plan = pb.Plan(
        question=fallback.question,
        language=fallback.language,
        domain=pb.Domain.Value(f"DOMAIN_{reply.domain.upper()}"),
        kind=kind,
        strategy=strategy_for(kind, compares=fallback.strategy == pb.STRATEGY_COMPARISON),
        subject=_cleaned(reply.subject, grounds) or fallback.subject,
        historical=reply.historical,
    )
    any_core = any(part.core for part in reply.parts)
    ids: dict[int, str] = {}
    for number, part in enumerate(reply.parts, 1):
        if section := _add_section(plan, part, grounds, background=any_core and not part.core):
            # Only earlier parts count, so a model cannot make a cycle.
            named = dict.fromkeys(part.builds_on if isinstance(part, DependentPart) else ())
            section.depends_on.extend(ids[earlier] for earlier in named if earlier in ids)
            ids[number] = section.id
    plan.sub_questions.sort(key=lambda part: part.background)
    plan.queries.sort(key=lambda query: query.priority)
    return plan


def _add_section(plan: pb.Plan, part: PlannedPart, grounds: Grounds, *, background: bool) -> pb.OutlineSection | None:
    planned = _checked_part(part, plan, grounds, background=background)
    if not planned or any(planned[0].keywords[0] in known.keywords for known in plan.sub_questions):
        return None
    number = len(plan.sub_questions) + 1
    heading = whole(part.heading, grounds) or Phrases(plan.language)(f"heading.{part.angle}")
    section = plan.outline.add(id=f"part-{number}", heading=heading[:LONGEST_HEADING])
    add_part(plan, section, f"q{number}", *planned)
    return section


def _checked_part(
    part: SearchedPart, plan: pb.Plan, grounds: Grounds, *, background: bool
) -> tuple[pb.SubQuestion, list[pb.Query]] | None:
    searches = [text for text in dict.fromkeys(_cleaned(q, grounds) for q in (part.query, part.native_query)) if text]
    if not searches:
        return None
    angle, question = _ANGLES[part.angle], whole(part.question, grounds) or searches[-1]
    languages = (detect_language(searches[0]), detect_language(plan.question))
    queries = [
        pb.Query(
            query=text,
            purpose=question,
            priority=1 + background + 2 * position,
            angle=angle,
            language=languages[position],
            cues=search_cues(angle, languages[position]),
            prefer_official=True,
        )
        for position, text in enumerate(searches)
    ]
    return pb.SubQuestion(question=question, angle=angle, keywords=searches, background=background), queries


def _cleaned(text: str, grounds: Grounds) -> str:
    cleaned = grounds.without_inventions(text[:_LONGEST_TEXT])
    return cleaned if terms(cleaned) else ""


def whole(text: str, grounds: Grounds) -> str:
    """The text if it invents nothing. Cutting a figure out of prose would garble it."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT and grounds.gives_figures_and_links(line) else ""
