"""Picks the short answer with no model: the likeliest sentence, then the words in it that have the right form."""

import re
from collections.abc import Iterator

from citewell import v1 as pb
from citewell.text.common_words import COMMON_TERMS
from citewell.text.terms import UNSPACED, terms

from ..units import Unit
from .case import Case
from .chains import Chain
from .forms import spans_of
from .guess import Guess, repeats_the_question
from .question import Form, Question

_NEARBY, _NEARBY_UNSPACED = 40, 6
_LONGEST_ANSWER = 200
_CHINESE_ASKING = re.compile(
    "什么(?:时候|时间|地方|样的?|名字)?|哪(?:里|儿|些|[一两三几]?[个位种家部座所条国年]?)|谁|多少|怎么?样的?|如何|何[时地处人种]?|几"
)
_CLAUSE = re.compile(r"[^，。；：！？,;:]+")
_ASIDE = re.compile(r"[（(][^（()）]{0,100}[)）]")
_COPULA = re.compile("^(?:就?是|为|有|于|在|了|由|叫做?|作)+|(?:等|所|的)$")


def guess_by_words(case: Case, chain: Chain) -> Guess:
    best, guess = 0.0, Guess(chain=chain)
    asked = case.question.terms - COMMON_TERMS.union(*(name.terms for name in case.question.names))
    if asked and not any(asked & clue.terms for clue in chain):
        return guess  # The passages name the subject, but say nothing of what is asked about it.
    for unit, fit in sentence_fits(case.question, chain).items():
        for text, merit, well_formed in candidates(case, unit):
            if fit * merit > best:
                best, guess = fit * merit, Guess(text, chain, [unit], pb.AnswerSignals(well_formed=well_formed))
    return guess


def sentence_fits(question: Question, chain: Chain) -> dict[Unit, float]:
    """The answer stands beside the words that no other link explains, and more often in a later link."""
    fits = {}
    for position, clue in enumerate(chain):
        elsewhere = clue.label_terms.union(*(other.terms for other in chain if other is not clue))
        for unit in clue.reading.units:
            own = question.share(unit.terms - elsewhere) + 0.5 * question.share(unit.terms - clue.label_terms)
            fits[unit] = (0.05 + own + 0.1 * question.share(unit.terms)) * (1.5 if position else 1)
    return fits


def candidates(case: Case, unit: Unit) -> Iterator[tuple[str, float, bool]]:
    """What in a sentence could be the answer, with its merit and whether it has the form asked for."""
    question, text = case.question, unit.text
    unspaced = question.language == "zh" and re.search(f"[{UNSPACED}]", text) is not None
    subject = unit.quote.context[0].partition(" (")[0] if unit.quote.context else question.text
    typed = question.form in (Form.YEAR, Form.DATE, Form.NUMBER)
    for start, end in spans_of(question.form, text) if typed or not unspaced else ():
        if not repeats_the_question(case, text[start:end]) and text[start:end] not in question.text:
            reach = _NEARBY_UNSPACED if unspaced else _NEARBY
            nearby = set(terms(text[max(0, start - reach) : end + reach // 2]))
            yield text[start:end], 1 + question.share(nearby), question.form is not Form.ANY
    if unspaced and (aligned := _aligned(question, text, subject)):
        yield aligned, 0.5 if typed else 1, not typed
    elif len(text) <= _LONGEST_ANSWER:
        yield text, 0.3 if typed else 0.6, False


def _aligned(question: Question, sentence: str, subject: str) -> str:
    """Chinese asks in the order in which it answers: the answer stands where the asking word does."""
    asking = _CHINESE_ASKING.search(question.text)
    if asking is None:
        return ""
    before, after = question.text[: asking.start()], question.text[asking.end() :].rstrip("？?。")
    start = _end_of_last_match(before.replace(subject, " "), sentence)
    if start is None and subject in before:
        start = _end_of_last_match(before, sentence)
    rest = _ASIDE.sub("", sentence[start or 0 :])
    clauses = [clause for clause in _CLAUSE.findall(rest) if len(_COPULA.sub("", clause)) > 1]
    if not clauses:
        return ""
    following = set(terms(after))
    piece = max(clauses if start is None else clauses[:2], key=lambda clause: len(following & set(terms(clause))))
    stops = [at for size in range(len(after) - 1) if (at := piece.find(after[size : size + 2], 2)) > 0]
    answer = _COPULA.sub("", piece[: min(stops[1:] or stops, default=len(piece))]).strip(" 》」”")
    return "" if answer in question.text else answer[:_LONGEST_ANSWER]


def _end_of_last_match(before: str, sentence: str) -> int | None:
    """Where the sentence says the last of the question's words that stand before its asking word."""
    for end in range(len(before), max(1, len(before) - 6), -1):
        for size in range(min(end, 8), 1, -1):
            if (at := sentence.find(before[end - size : end])) >= 0:
                return at + size
    return None
