"""Plans with one call to a language model."""

from typing import Literal

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell.angles import ANGLE_NAMES, angle_name, search_cues
from citewell.llm import ModelSession, as_data, load_prompt
from citewell.phrases import Phrases
from citewell.text.grounding import Grounds
from citewell.text.language import detect_language, language_name
from citewell.text.terms import terms

from .local import strategy_for

_ANGLES = {name: angle for angle, name in ANGLE_NAMES.items()}
_WORDS_PER_SECTION = 250
_LONGEST_TEXT = 300


class PlannedPart(BaseModel):
    heading: str
    question: str
    core: bool = True
    angle: Literal["direct", "definition", "how_to", "best_practice", "troubleshooting", "latest", "comparison"]
    query: str
    native_query: str = ""


class PlanReply(BaseModel):
    kind: Literal["fact", "concept", "implementation", "best_practice"]
    domain: Literal["general", "software", "science", "medicine", "business", "law", "humanities"]
    subject: str
    historical: bool = False
    parts: list[PlannedPart] = Field(min_length=1)


async def plan_with_model(model: ModelSession, fallback: pb.Plan, max_queries: int, target_words: int) -> pb.Plan:
    most_parts = max(1, min(max_queries, max(3, target_words // _WORDS_PER_SECTION + 1)))
    prompt = (
        f"<question>{as_data(fallback.question)}</question>\n"
        f"The report's language is {language_name(fallback.language)}. Plan at most {most_parts} parts."
    )
    reply = await model.ask(load_prompt(__package__, "plan"), prompt, into=PlanReply, max_tokens=200 + 160 * most_parts)
    reply.parts = reply.parts[:most_parts]
    plan = _to_plan(reply, fallback)
    del plan.queries[max_queries:]
    return plan if plan.sub_questions else fallback


def _to_plan(reply: PlanReply, fallback: pb.Plan) -> pb.Plan:
    # The plan is streamed before there is any evidence, so its only figures and links are the question's.
    grounds = Grounds(fallback.question)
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
    for part in reply.parts:
        _add_part(plan, part, grounds, background=any_core and not part.core)
    plan.sub_questions.sort(key=lambda part: part.background)
    plan.queries.sort(key=lambda query: query.priority)
    return plan


def _add_part(plan: pb.Plan, part: PlannedPart, grounds: Grounds, *, background: bool) -> None:
    searches = [text for text in dict.fromkeys(_cleaned(q, grounds) for q in (part.query, part.native_query)) if text]
    if not searches or any(searches[0] in known.keywords for known in plan.sub_questions):
        return
    say, angle, number = Phrases(plan.language), _ANGLES[part.angle], len(plan.sub_questions) + 1
    question = _whole(part.question, grounds) or searches[-1]
    plan.sub_questions.add(id=f"q{number}", question=question, angle=angle, keywords=searches, background=background)
    heading = _whole(part.heading, grounds) or say(f"heading.{angle_name(angle)}")
    plan.outline.add(id=f"part-{number}", heading=heading, sub_question_ids=[f"q{number}"])
    for position, text in enumerate(searches):
        language = detect_language(text) if position == 0 else detect_language(plan.question)
        plan.queries.add(
            query=text,
            purpose=question,
            priority=1 + background + 2 * position,
            sub_question_id=f"q{number}",
            angle=angle,
            language=language,
            cues=search_cues(angle, language),
            prefer_official=True,
        )


def _cleaned(text: str, grounds: Grounds) -> str:
    cleaned = grounds.without_inventions(text[:_LONGEST_TEXT])
    return cleaned if terms(cleaned) else ""


def _whole(text: str, grounds: Grounds) -> str:
    """The text if it invents nothing. Cutting a figure out of prose would garble it."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT and grounds.gives_figures_and_links(line) else ""
