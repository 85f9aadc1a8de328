"""Answers from passages in another language than the question's, by the sentence that is closest in meaning."""

from collections.abc import Sequence

from citewell import v1 as pb

from ..small_models import SmallModels
from ..units import Unit
from .case import Case, Clue
from .forms import only_value
from .guess import Guess

_PASSAGES = 10
_MOST_SENTENCES = 60
_SAMPLE = 3
# Beside the cosine of a passage's closest sentence.
_SEARCH_WEIGHT, _WORDS_WEIGHT = 0.15, 0.3


def differs_in_language(case: Case) -> bool:
    best = sorted(case.clues, key=lambda clue: -clue.search_score)[:_SAMPLE]
    return bool(best) and all(clue.language != case.question.language for clue in best)


def guess_by_meaning(case: Case, models: SmallModels) -> tuple[Guess, list[Clue]]:
    """The guess, and every passage by relevance."""
    question = case.question
    found = sorted(case.clues, key=lambda clue: -clue.search_score)
    closest = _closest_sentences(case, found[:_PASSAGES], models)

    def merit(clue: Clue) -> float:
        return closest[clue][0] + _SEARCH_WEIGHT * clue.search_score + _WORDS_WEIGHT * question.share(clue.terms)

    ranked = [*sorted(closest, key=merit, reverse=True), *(clue for clue in found if clue not in closest)]
    similarity, unit = closest[ranked[0]]
    # No reader knows both languages, so the answer is cut out only where its form leaves no choice.
    value = "" if unit.row else only_value(question, unit.text, set())
    signals = pb.AnswerSignals(similarity=similarity, well_formed=bool(value))
    return Guess(value or str(unit.row or unit.text), (ranked[0],), [unit], signals, whole=not value), ranked


def _closest_sentences(case: Case, clues: Sequence[Clue], models: SmallModels) -> dict[Clue, tuple[float, Unit]]:
    closest, room = {}, _MOST_SENTENCES
    for clue in clues:
        if units := clue.reading.units[: max(0, room)]:
            scored = [(models.similarity(case.question.text, unit.text), unit) for unit in units]
            closest[clue] = max(scored, key=lambda pair: pair[0])
            room -= len(units)
    return closest
