"""Words a follow-up, without a model, so that it can be understood without the conversation."""

import re
from collections.abc import Sequence

from citewell import v1 as pb
from citewell._server.limits import LONGEST_QUESTION
from citewell._text.grounding import find_names
from citewell._text.language import detect_language
from citewell._text.lexicons import pattern
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words, terms

from .question import anchor, kind_of, subject_of, telling_words

_NAME_WORDS = 6
_PRONOUN = pattern("dialogue.pronoun")
_NAME = re.compile(r"(?<=\s)(?!I\b)[A-Z][\w-]*(?: (?:of |the |de |van |von )?[A-Z\d][\w-]*)*")
_YEAR = re.compile(r"(?<![\d.])[12]\d{3}(?!\d|\.\d)")
_CONTEXT = re.compile(r" ?[(（][^()（）]+[)）]$")


def restated(question: str, turns: Sequence[pb.Turn]) -> str:
    """The question with the conversation's subject, unless it names one of its own."""
    last, subject = turns[-1], ""
    if again := _asked_of_another(question, last.question):
        return again
    for turn in turns:
        if not subject or not set(terms(subject)) <= set(terms(turn.question)):
            subject = _referent_in(turn.question)
    names_a_person = pattern("dialogue.who").search(last.question) and 0 < count_words(last.answer) <= _NAME_WORDS
    if names_a_person and pattern("dialogue.person").search(question):
        subject = last.answer.strip(" .。")
    points_back = _PRONOUN.search(question) or pattern("dialogue.pointing_back").search(question)
    if set(terms(subject)) <= set(terms(question)) or (find_names(question) and not points_back):
        return question
    return with_referent(question, subject)


def has_no_subject(question: str) -> bool:
    return not telling_words(_PRONOUN.sub(" ", subject_of(question)))


def with_referent(question: str, referent: str) -> str:
    """The referent takes the place of the first pronoun, or else follows the question."""
    if not (pronoun := _PRONOUN.search(question)):
        return with_context(question, [referent])
    ending = "'s" if pattern("dialogue.possessive").match(question, pronoun.start()) else ""
    longer = f"{question[: pronoun.start()]}{referent}{ending}{question[pronoun.end() :]}"
    return longer if len(longer) <= LONGEST_QUESTION else question


def with_context(question: str, context: Sequence[str]) -> str:
    say = Phrases(detect_language(question))
    longer = say("steering.with_context", question=question, context=say.listed(list(context)))
    return longer if context and len(longer) <= LONGEST_QUESTION else question


def _asked_of_another(question: str, earlier: str) -> str:
    """The earlier question, with the name or year that the follow-up gives in place of its only one."""
    found = pattern("dialogue.another").fullmatch(question)
    other = found[found.lastindex or 0].strip(" .") if found else ""
    for kind in (_YEAR, _NAME):
        if kind.fullmatch(f" {other}", 1) and len(ones := set(kind.findall(earlier))) == 1:
            again = earlier.replace(ones.pop(), other)
            return again if len(again) <= LONGEST_QUESTION and not _CONTEXT.search(earlier) else ""
    return ""


def _referent_in(question: str) -> str:
    question = question if has_no_subject(bare := _CONTEXT.sub("", question)) else bare
    subject, kind = subject_of(question), kind_of(question)
    if kind == pb.QUESTION_KIND_FACT and (names := _NAME.findall(question)):
        return str(names[-1])
    if kind == pb.QUESTION_KIND_IMPLEMENTATION:
        # What is done to it was the last question's concern.
        subject = pattern("dialogue.action").sub("", subject)
    return subject if count_words(subject) <= 2 * _NAME_WORDS else anchor(subject)
