"""Asks back about a vague question, and plans with the answers."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell._reports.outline import LONGEST_HEADING
from citewell._server.limits import LONGEST_REPLY, MOST_CLARIFYING_QUESTIONS
from citewell._server.llm import ModelSession, as_data, load_prompt
from citewell._text.language import language_name
from citewell._text.patterns import any_of
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words, terms
from citewell.errors import one_line

from .follow_up import has_no_subject, with_context, with_referent
from .local import plan_locally
from .outlined import plan_for_outline
from .parts import Asked
from .question import read_question, without_asking_words

_LONGEST_BROAD_SUBJECT = 3
_MOST_ASPECTS = 8
_REPLY_TOKENS = 300
_JUDGING = any_of(r"\b(?:best|better|good)\b(?! (?:practices?|ways?))|最好|哪个好|哪种好")
_NO_ANSWER = any_of(
    r"^\W*(?:no|none|nope|n/?a|any|all|yes|skip|whatever|no idea|not sure|not really|everything|anything|no preference"
    r"|(?:i )?(?:don't|do not|doesn't) (?:know|care|matter)|无|没有|不|不用|不限|都行|都可以|随便|不知道|全部|是)?\W*$"
)
_BETWEEN_ASPECTS = re.compile(r"[,;，；、\n]|\band\b|以及")
# In "Compare the price, size and speed of the plans", the list names aspects, not the sides.
_COMPARED_ON = re.compile(
    r"(?:please )?(?:compare|contrast) the (?P<aspects>(?:(?! of )[^.?()]){1,120}? and (?:(?! of )[^.?,()]){1,40}?)"
    r" (?:of|across) (?P<subject>[^?]{1,200}?)[.?]?",
    re.IGNORECASE,
)


class ClarifyReply(BaseModel):
    questions: Annotated[list[str], Field(json_schema_extra={"maxItems": MOST_CLARIFYING_QUESTIONS})] = []


def ask_by_rule(question: str, language: str) -> list[str]:
    """Only questions whose answers the rules can use."""
    say, parts = Phrases(language), read_question(question)
    if has_no_subject(question):
        return [say("steering.ask_subject")]
    main = parts[0]
    if len(parts) > 1 or count_words(main.subject) > _LONGEST_BROAD_SUBJECT + 2 * bool(_JUDGING.search(question)):
        return []
    if _JUDGING.search(question):
        return [say("steering.ask_criteria"), say("steering.ask_setting")]
    if main.kind == pb.QUESTION_KIND_CONCEPT and main.angle in (pb.ANGLE_DIRECT, pb.ANGLE_DEFINITION):
        return [say("steering.ask_aspects", subject=main.subject), say("steering.ask_setting")]
    return []


async def ask_with_model(model: ModelSession, question: str, language: str) -> list[str]:
    prompt = f"<question>{as_data(question)}</question>\nAsk in {language_name(language)}."
    reply = await model.ask(load_prompt(__package__, "clarify"), prompt, into=ClarifyReply, max_tokens=_REPLY_TOKENS)
    asked = dict.fromkeys(Asked(question).whole(text) for text in reply.questions)
    return [text for text in asked if terms(text)][:MOST_CLARIFYING_QUESTIONS]


def plan_with_answers(question: str, language: str, replies: Sequence[pb.Turn], limits: pb.Limits) -> pb.Plan:
    """An answer names the subject, narrows it, or lists the aspects, each of which becomes a section."""
    say, settings, aspects, remarks = Phrases(language), [], [], []
    about_aspects = ask_by_rule(question, language)[:1] if replies and not _JUDGING.search(question) else []
    for reply in (reply for reply in replies if not _NO_ANSWER.match(reply.answer)):
        if reply.question == say("steering.ask_subject"):
            question = with_referent(question, one_line(reply.answer, LONGEST_REPLY))
        elif reply.question == say("steering.ask_setting"):
            settings.append(one_line(reply.answer, LONGEST_REPLY))
        else:
            aspects += [aspect for aspect in _BETWEEN_ASPECTS.split(reply.answer) if terms(aspect)]
            # Aspects stay out of the question, which is the title, because a review may drop their sections.
            remarks += [] if reply.question in about_aspects else [one_line(reply.answer, LONGEST_REPLY)]
    plan = plan_locally(with_context(question, settings), language, limits.queries_per_round, limits.target_words)
    if not aspects and (compared := _COMPARED_ON.fullmatch(question.strip())):
        return _plan_by_aspect(plan, compared["aspects"], " ".join([compared["subject"], *settings]))
    if aspects:
        headings = dict.fromkeys([say("heading.definition"), *map(as_heading, aspects[:_MOST_ASPECTS])])
        plan = plan_for_outline(plan, [pb.OutlineSection(id=f"s{n}", heading=h) for n, h in enumerate(headings, 1)])
        plan.question = with_context(question, [*remarks, *settings])
    return plan


def _plan_by_aspect(plan: pb.Plan, aspects: str, subject: str) -> pb.Plan:
    base = pb.Plan(
        question=plan.question,
        language=plan.language,
        domain=plan.domain,
        kind=pb.QUESTION_KIND_CONCEPT,
        strategy=pb.STRATEGY_SURVEY,
        subject=without_asking_words(subject) or subject,
        historical=plan.historical,
    )
    named = [as_heading(aspect.strip().removeprefix("the ")) for aspect in _BETWEEN_ASPECTS.split(aspects)]
    headings = list(dict.fromkeys(filter(terms, named)))[:_MOST_ASPECTS]
    outline = [pb.OutlineSection(id=f"s{n}", heading=heading) for n, heading in enumerate(headings, 1)]
    return plan_for_outline(base, outline) if outline else plan


def as_heading(words: str) -> str:
    """A name such as `wait_for` or gRPC keeps its letter case."""
    words = one_line(words, LONGEST_HEADING).strip(" .。\"'“”‘’")
    first = words.partition(" ")[0]
    return words[:1].upper() + words[1:] if first.isalpha() and first.islower() else words
