"""The check that needs no language model: rules, shared terms and, if they are there, the entailment models."""

import math
from collections.abc import Iterator
from dataclasses import replace

from citewell import v1 as pb
from citewell._text.language import language_name
from citewell._text.negation import is_negated

from .case import Case
from .entailment import Entailment
from .outcomes import Assessment, Difference
from .signals import Meaning, read_meaning, weigh

UNVERIFIABLE_SUPPORT = 0.25
_PARTIAL_FROM, _PARTIAL_COVERAGE, _SAME_SUBJECT_COVERAGE = 0.3, 0.5, 0.6
# In log odds.
_OVERRULES, _OVERRULES_IF_NEGATED, _CONTRADICTS = 0.0, 4.0, 2.0
_RULED_LANGUAGES = ("en", "zh")


def assess(case: Case, entailment: Entailment, *, grounded: bool = False) -> Assessment:
    """`grounded` says that its figures, names and links have already been found good."""
    absent = [each for each in _absences(case) if not (grounded and each.certain)]
    if not case.meets_own_language:
        return _across_languages(case, absent)
    if case.nearest is None:
        return _across_languages(case, []) if case.meets_other_language else _nothing_found()
    differences = case.comparison.differences()
    refuted = any(each.certain and each.verdict == pb.VERDICT_CONTRADICTED for each in differences)
    readable = case.language == "en" and not refuted and entailment.is_usable()
    meaning = read_meaning(case, entailment) if readable else None
    support = 1 / (1 + math.exp(-weigh(case, meaning)))
    objection = next(_objections(case, meaning, [*differences, *absent]), None)
    method = pb.CHECK_METHOD_ENTAILMENT if meaning else pb.CHECK_METHOD_RULES
    found = _objected(case, objection, support, method) if objection else _weighed(case, support, method)
    if found.verdict == pb.VERDICT_UNSUPPORTED and case.meets_other_language and not objection:
        return _across_languages(case, [])
    if found.verdict == pb.VERDICT_SUPPORTED and case.language not in _RULED_LANGUAGES:
        return _unverifiable(case, f"Its words are in the evidence, but {language_name(case.language)} needs")
    return found


def invented(case: Case) -> str:
    """What no judge may pass: a link or a figure that the evidence does not give."""
    return next(_absences(case)).reason if case.absences.links or case.absences.figures else ""


def _absences(case: Case) -> Iterator[Difference]:
    """An entailment model often misses a wrong figure or name, so it may overrule only the vaguer of these."""
    absent = case.absences
    for lacking, what, certain in (
        (absent.links, "give the link", True),
        (absent.figures, "give the figure", True),
        (absent.names, "mention", True),
        (absent.counts, "give", False),
        (absent.name_parts, "have", False),
    ):
        if lacking:
            yield Difference(pb.VERDICT_PARTIAL, f"The evidence does not {what} “{lacking[0]}”.", case.nearest, certain)


def _objections(case: Case, meaning: Meaning | None, found: list[Difference]) -> Iterator[Difference]:
    """The weightiest first."""
    # The models easily overlook a "not" in a long sentence.
    enough = _OVERRULES_IF_NEGATED if is_negated(case.text) else _OVERRULES
    overruled = meaning is not None and meaning.entailed >= enough
    standing = [each for each in found if each.certain or not overruled]
    for each in sorted(standing, key=lambda each: not each.certain):
        if each.verdict == pb.VERDICT_CONTRADICTED and (each.certain or not meaning or meaning.contradicted > 0):
            yield each
    if meaning and meaning.contradicted >= _CONTRADICTS and meaning.second < 0:
        # The model also cries contradiction at a sentence that is merely about something else.
        same_subject = case.shortlist.coverage(case.shortlist.ranked[:1]) >= _SAME_SUBJECT_COVERAGE
        if same_subject and not (case.absences.names or case.absences.figures):
            yield Difference(pb.VERDICT_CONTRADICTED, "The evidence says otherwise.", case.nearest, False)
    for each in sorted(standing, key=lambda each: not each.certain):
        yield replace(each, verdict=pb.VERDICT_PARTIAL)
    if meaning is None and (reworded := case.comparison.reworded()):
        yield reworded


def _objected(case: Case, objection: Difference, support: float, method: pb.CheckMethod.ValueType) -> Assessment:
    if objection.verdict == pb.VERDICT_CONTRADICTED:
        verdict, support = objection.verdict, support * (0.1 if objection.certain else 0.45)
    else:
        verdict = pb.VERDICT_PARTIAL if case.coverage >= _PARTIAL_COVERAGE else pb.VERDICT_UNSUPPORTED
        # Below the bar, and still in the order of its support.
        support = min(support, 0.39 + support / 10)
    return Assessment(verdict, support, method, objection.reason, objection.excerpt)


def _weighed(case: Case, support: float, method: pb.CheckMethod.ValueType) -> Assessment:
    by_meaning = method == pb.CHECK_METHOD_ENTAILMENT
    if support >= 0.5:
        reason = "The evidence bears it out." if by_meaning else "The evidence has most of its words, and no conflict."
        return Assessment(pb.VERDICT_SUPPORTED, support, method, reason, case.nearest)
    if support >= _PARTIAL_FROM and case.coverage >= _PARTIAL_COVERAGE:
        return Assessment(pb.VERDICT_PARTIAL, support, method, "It says more than the evidence.", case.nearest)
    return Assessment(pb.VERDICT_UNSUPPORTED, support, method, "The evidence does not say this.", case.nearest)


def _nothing_found() -> Assessment:
    return Assessment(pb.VERDICT_UNSUPPORTED, 0, pb.CHECK_METHOD_RULES, "Nothing in the evidence bears on it.", None)


def _across_languages(case: Case, absent: list[Difference]) -> Assessment:
    if refuting := next((each for each in absent if each.certain), None):
        return Assessment(pb.VERDICT_UNSUPPORTED, 0.05, pb.CHECK_METHOD_RULES, refuting.reason, case.nearest)
    return _unverifiable(case, "The evidence is in another language, which needs")


def _unverifiable(case: Case, cause: str) -> Assessment:
    reason = f"{cause} a language model to judge it."
    return Assessment(pb.VERDICT_UNVERIFIABLE, UNVERIFIABLE_SUPPORT, pb.CHECK_METHOD_RULES, reason, case.nearest)
