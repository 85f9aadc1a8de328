"""Words a follow-up so that it can be understood without the conversation."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from citewell import v1 as pb
from citewell._server.limits import LONGEST_QUESTION
from citewell._server.llm import ModelSession, as_data, estimate_tokens, load_prompt
from citewell._text.common_words import COMMON_TERMS
from citewell._text.grounding import Grounds, find_names
from citewell._text.language import detect_language
from citewell._text.patterns import any_of
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words, terms

from .question import read_question, without_asking_words

_LONGEST_NAME_WORDS = 6
_LONGEST_TURN = 1200
_LONGEST_REFERENT = 200
_PERSON = any_of(r"\b(?:he|she|him|his|her)\b|(?<!其)[他她]")
_PRONOUN = any_of(r"\b(?:it|its|they|them|their|he|she|him|his|her)\b|(?<!其)[它他她]们?")
_POSSESSIVE = any_of(r"(?:its|their|his)\b|her (?!(?:to|in|on|at|for|with|and)\b)")
# In "is it safe to…", the pronoun stands for nothing.
_EMPTY_IT = any_of(r"\bit (?:is )?\w+ (?:to|that)\b")
_POINTING_BACK = any_of(
    r"^(?:and|but|so|what about|how about)\b|\b(?:this|these|those|there|that one)\b", "^那|呢[？?]?$|这|该"
)
_NAME = re.compile(r"(?<=\s)[A-Z][\w'’-]*(?: (?:of |the |de |van |von )?[A-Z\d][\w'’-]*)*")
# "And Alder?" asks the last question again, of another.
_ANOTHER = re.compile(
    r"(?i:(?:and )?(?:what|how) about|and)(?: (?i:for|in|on|with))? (?P<en>[^?,]{1,60})\??"
    r"|那么?(?P<zh>[^，？?]{1,20})呢[？?]?"
)
_YEAR = re.compile(r"(?<![\d.])[12]\d{3}(?!\d|\.\d)")
_CONTEXT = re.compile(r" ?[(（][^()（）]+[)）]$")


class RestateReply(BaseModel):
    standalone_question: str


def restate_by_rule(question: str, turns: Sequence[pb.Turn]) -> str:
    """The question with the conversation's subject, unless it names one of its own."""
    last, subject = turns[-1], ""
    if again := _asked_of_another(question, last.question):
        return again
    for turn in turns:
        if not subject or not set(terms(subject)) <= set(terms(turn.question)):
            subject = _subject_of(turn.question)
    if _PERSON.search(question) and 0 < count_words(last.answer) <= _LONGEST_NAME_WORDS and _asks_who(last.question):
        subject = last.answer.strip(" .。")
    points_back = _PRONOUN.search(question) or _POINTING_BACK.search(question)
    if set(terms(subject)) <= set(terms(question)) or (find_names(question) and not points_back):
        return question
    return with_referent(question, subject)


async def restate_with_model(model: ModelSession, question: str, turns: Sequence[pb.Turn]) -> str:
    """Empty if the model brings in a name, figure or link that the conversation lacks."""
    said = [(turn.question[:_LONGEST_TURN], turn.answer[:_LONGEST_TURN]) for turn in turns]
    lines = [f"<turn>\nAsked: {as_data(asked)}\nAnswered: {as_data(answer)}\n</turn>" for asked, answer in said]
    reply = await model.ask(
        load_prompt(__package__, "restate"),
        "\n".join([*lines, f"<question>{as_data(question)}</question>"]),
        into=RestateReply,
        max_tokens=200 + estimate_tokens(question),
    )
    restated = " ".join(reply.standalone_question.split())
    grounds = Grounds("\n".join([question, *(text for turn in said for text in turn)]))
    return restated if terms(restated) and len(restated) <= LONGEST_QUESTION and grounds.gives(restated) else ""


def has_no_subject(question: str) -> bool:
    return not set(terms(_PRONOUN.sub(" ", without_asking_words(question)))) - COMMON_TERMS


def with_referent(question: str, referent: str) -> str:
    """The referent takes the place of the first pronoun, or else follows the question."""
    pronoun = _PRONOUN.search(question)
    if not pronoun or _EMPTY_IT.match(question, pronoun.start()):
        return with_context(question, [referent])
    ending = "'s" if _POSSESSIVE.match(question, pronoun.start()) else ""
    restated = f"{question[: pronoun.start()]}{referent}{ending}{question[pronoun.end() :]}"
    return restated if len(restated) <= LONGEST_QUESTION else question


def with_context(question: str, context: Sequence[str]) -> str:
    say = Phrases(detect_language(question))
    restated = say("steering.with_context", question=question, context=say.listed(list(context)))
    return restated if context and len(restated) <= LONGEST_QUESTION else question


def _asked_of_another(question: str, earlier: str) -> str:
    """The earlier question, with the name or year that the follow-up gives in place of its only one."""
    found = _ANOTHER.fullmatch(question.strip())
    other = (found["en"] or found["zh"]).strip(" .").removesuffix("年") if found else ""
    kind = next(
        (kind for kind in (_YEAR, _NAME) if kind.search(f" {other}") and not kind.sub("", f" {other}").strip()), None
    )
    if kind is None or _CONTEXT.search(earlier):
        return ""
    earlier_ones = {re.sub("['’]s$", "", name) for name in kind.findall(earlier)} - {"I"}
    if len(earlier_ones) != 1:
        return ""
    again = earlier.replace(earlier_ones.pop(), other)
    return again if len(again) <= LONGEST_QUESTION else ""


def _subject_of(question: str) -> str:
    bare = _CONTEXT.sub("", question)
    question = question if has_no_subject(bare) else bare
    part = read_question(question)[0]
    subject = " and ".join(part.sides) if part.sides else part.subject
    if part.kind == pb.QUESTION_KIND_FACT and (names := _NAME.findall(question)):
        subject = re.sub("['’]s$", "", names[-1])
    elif part.kind == pb.QUESTION_KIND_IMPLEMENTATION:
        # What is done to it was the last question's concern.
        subject = re.sub(r"^\w+ (?:up |out )?(?=(?:an?|the|my|our) )", "", subject)
    return subject[:_LONGEST_REFERENT]


def _asks_who(question: str) -> bool:
    return re.search(r"\bwhom?\b|谁", question, re.IGNORECASE) is not None
