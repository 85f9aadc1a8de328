"""Rules for questions that choose between two things, or want a yes or a no."""

import re
from collections.abc import Sequence

from citewell import v1 as pb
from citewell._text.common_words import COMMON_TERMS
from citewell._text.figures import find_figures
from citewell._text.negation import is_negated
from citewell._text.terms import terms

from ..small_models import SmallModels
from ..units import Unit
from .by_reader import read
from .case import Case, Clue
from .chains import Chain
from .guess import Guess
from .names import Wording, find_names
from .quantities import DIRECTION_TERMS, compared, year_of

_SAME = re.compile(r"\bsame (\w+(?: of \w+)?)|同一?[个种家]?(\w{1,2})", re.IGNORECASE)
# They frame a comparison, and no source need use them.
_FRAME = COMMON_TERMS | DIRECTION_TERMS | set(terms("located considered share true one two"))
_SHARED_PREFIX = 5
_CLAUSE_BREAK = re.compile(r"[;，；]|, (?:and|but|so|because|which|while)\b")


def passages_of_sides(case: Case, ranked: Sequence[Clue]) -> Chain:
    """For each thing compared, the passage about it. Empty unless every one has a passage."""
    found = []
    for side in map(Wording, case.question.sides):
        merits = {
            clue: max(clue.named_in(side)[0], 0.45 * clue.holds(tuple(side.ordered))) + 0.6 / (1 + rank / 3)
            for rank, clue in enumerate(ranked)
            if clue.named_in(side)[0] >= 0.5 or clue.holds(tuple(side.ordered))
        }
        if not merits:
            return ()
        found.append(max(merits, key=merits.__getitem__))
    return tuple(found)


def choose(case: Case, sides: Chain, models: SmallModels | None) -> Guess:
    """By the dates or amounts that the question compares; else the option of which more of the rest is said."""
    question, wanted = case.question, _predicate(case)
    texts = [_about(side, clue, sides) for side, clue in zip(question.sides, sides, strict=True)]
    if outcome := compared(question.text, wanted, texts):
        return _guess(question.options[outcome[0]], sides, outcome[1], decided=True)
    shares = [question.share(_said(wanted, units)) for units in texts]
    decided = shares[0] != shares[1] and not DIRECTION_TERMS & question.wording.terms
    if models and shares[0] == shares[1]:
        rest = question.text.replace(question.options[0], "").replace(question.options[1], "")
        shares = [models.relevance(rest, " ".join(unit.text for unit in units)) for units in texts]
    if shares[0] == shares[1]:
        return Guess(chain=tuple(dict.fromkeys(sides)))
    grounds = [max(units, key=lambda unit: question.share(_said(wanted, [unit]))) for units in texts]
    return _guess(question.options[shares.index(max(shares))], sides, grounds, decided=decided)


def affirm_both(case: Case, sides: Chain, models: SmallModels | None) -> Guess:
    """For "Are A and B both …?" and "Are A and B of the same …?"."""
    question, wanted = case.question, _predicate(case)
    texts = [_about(side, clue, sides) for side, clue in zip(question.sides, sides, strict=True)]
    if same := _SAME.search(question.text):
        return _have_the_same(case, same[1] or same[2], sides, texts, models)
    said = [_said(wanted, units) for units in texts]
    grounds = [max(units, key=lambda unit: len(_said(wanted, [unit]))) for units in texts]
    denied = any(_denies(case, unit, wanted) for unit in grounds)
    # A word that neither source uses is more often a synonym than untrue of both.
    return _verdict(case, said[0] == said[1] and not denied, sides, grounds, decided=denied or said == [wanted] * 2)


def affirm(case: Case, chain: Chain) -> Guess:
    """For one statement. Silence is no denial, so there is no guess unless the sources speak of it."""
    question, wanted = case.question, _predicate(case)
    places = [(clue, unit) for clue in chain for unit in clue.reading.units]
    clue, unit = max(places, key=lambda p: (question.share(p[1].terms | p[0].label_terms), question.share(p[1].terms)))
    missing = wanted - _said(wanted, [unit]) - clue.label_terms
    asked, given = ({figure.value for figure in find_figures(text)} for text in (question.text, unit.text))
    if asked - given and given - asked and missing <= set(terms(" ".join(re.findall(r"\d\S*", question.text)))):
        return _verdict(case, False, chain, [unit], decided=True)
    if not missing:
        return _verdict(case, not _denies(case, unit, wanted), chain, [unit], decided=True)
    elsewhere = _said(missing, [unit for _, unit in places]).union(*(link.label_terms for link in chain))
    if missing <= elsewhere and len(chain) > 1:
        return _verdict(case, not _denies(case, unit, wanted), chain, [unit], decided=False)
    return Guess(chain=chain)


def _have_the_same(
    case: Case, what: str, sides: Chain, texts: Sequence[Sequence[Unit]], models: SmallModels | None
) -> Guess:
    if what.lower() in ("year", "年") and all(years := [year_of(case.question.text, set(), t) for t in texts]):
        found = [year for year in years if year]
        return _verdict(case, found[0][0] == found[1][0], sides, [unit for _, unit in found], decided=True)
    grounds = [units[0] for units in texts]
    values = [{term for name in find_names(unit.text) for term in name.terms} for unit in grounds]
    if models:
        asked = zip(case.question.sides, sides, strict=True)
        spans = [read(case, f"What {what} is {side}?", (clue,), models)[:1] for side, clue in asked]
        if all(spans):
            grounds, values = [span[0].unit for span in spans], [set(terms(span[0].text)) for span in spans]
    shared = (values[0] & values[1]) - case.question.wording.terms
    return _verdict(case, bool(shared), sides, grounds, decided=models is not None)


def _about(side: str, clue: Clue, sides: Chain) -> list[Unit]:
    """Where one passage tells of both, only the sentences that name this one."""
    units = clue.reading.units
    return ([u for u in units if u.terms.issuperset(terms(side))] if sides[0] is sides[1] else []) or units


def _predicate(case: Case) -> set[str]:
    """What the question says of its subjects."""
    return case.question.terms - set(terms(" ".join(case.question.sides))) - _FRAME


def _said(wanted: set[str], units: Sequence[Unit]) -> set[str]:
    """ "Musical" will do for "musician"."""
    held = {term[:_SHARED_PREFIX] if term.isalpha() else term for unit in units for term in unit.terms}
    return {term for term in wanted if (term[:_SHARED_PREFIX] if term.isalpha() else term) in held}


def _denies(case: Case, unit: Unit, wanted: set[str]) -> bool:
    clause = max(_CLAUSE_BREAK.split(unit.text), key=lambda clause: len(wanted.intersection(terms(clause))))
    return is_negated(clause) != is_negated(re.sub("是不是|有没有|能不能", "", case.question.text))


def _verdict(case: Case, holds: bool, chain: Chain, grounds: Sequence[Unit], *, decided: bool) -> Guess:
    return _guess(case.say("answer.yes" if holds else "answer.no"), chain, grounds, decided=decided)


def _guess(text: str, chain: Chain, grounds: Sequence[Unit], *, decided: bool) -> Guess:
    return Guess(text, tuple(dict.fromkeys(chain)), grounds, pb.AnswerSignals(well_formed=decided))
