"""Picks the short answer with the local reader, which points at a span of the chain's own sentences."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from citewell import v1 as pb

from ..units import Unit
from .by_words import sentence_fits
from .case import Case
from .chains import Chain, softmax
from .forms import YEAR, has_form
from .guess import Guess, repeats_the_question
from .question import Form
from .small_models import SmallModels

_CONTEXT_CHARACTERS = 1400
_MOST_CHAINS = 2
# A second chain is read only if it has this share of the first one's chance.
_RIVAL = 0.15
_REPEAT_PENALTY, _FORM_PENALTY = 6.0, 4.0
_MARGIN_SCALE = 4.0
_PAIRS = {'"': '"', "“": "”", "(": ")"}


@dataclass(frozen=True)
class Span:
    text: str
    unit: Unit
    # The reader's logit, less that of giving no answer.
    margin: float


def guess_by_reader(case: Case, chains: Sequence[tuple[Chain, float]], models: SmallModels) -> Guess:
    """Each chain votes for its spans, by its own chance and by how sure the reader is that it answers at all."""
    form = case.question.form
    votes: dict[str, float] = defaultdict(float)
    best: dict[str, tuple[float, Chain, Span]] = {}
    for chain, chance in chains[:_MOST_CHAINS]:
        spans = read(case, case.question.text, chain, models) if chance >= _RIVAL * chains[0][1] else []
        scores = [
            span.margin
            - _REPEAT_PENALTY * repeats_the_question(case, span.text)
            - _FORM_PENALTY * (not has_form(form, span.text))
            for span in spans
        ]
        for span, share in zip(spans, softmax(scores), strict=True):
            vote, key = chance * share / (1 + math.exp(-max(scores) / _MARGIN_SCALE)), span.text.casefold()
            votes[key] += vote
            if key not in best or vote > best[key][0]:
                best[key] = vote, chain, span
    if not votes:
        return Guess(chain=chains[0][0] if chains else ())
    winner = max(votes, key=votes.__getitem__)
    _, chain, span = best[winner]
    years = YEAR.findall(span.text) if form is Form.YEAR else []
    signals = pb.AnswerSignals(
        reader_margin=span.margin,
        reader_probability=votes[winner] / (sum(votes.values()) or 1),
        well_formed=has_form(form, span.text) and not repeats_the_question(case, span.text),
    )
    return Guess(years[0] if len(years) == 1 else span.text, chain, [span.unit], signals)


def read(case: Case, question: str, chain: Chain, models: SmallModels) -> list[Span]:
    """The reader's best spans that lie within one sentence, the best first."""
    text, places = context(case, chain)
    found = models.read(question, text)
    return [
        Span(words, unit, logit - found.no_answer)
        for start, end, logit in found.spans
        for offset, unit in places
        if offset <= start and end <= offset + len(unit.text)
        if (words := _tidied(text[start:end]))
    ]


def context(case: Case, chain: Chain, room: int = _CONTEXT_CHARACTERS) -> tuple[str, list[tuple[int, Unit]]]:
    """As much of the chain as a model can read at once, and where each sentence starts in it."""
    fits = sentence_fits(case.question, chain)
    for clue in chain:
        # A passage's opening says what it is about, and no link may be left out.
        fits[clue.reading.units[0]] += 0.2
        fits[max(clue.reading.units, key=fits.__getitem__)] += 1
    kept: set[Unit] = set()
    for unit in sorted(fits, key=lambda unit: -fits[unit]):
        if len(unit.text) <= room or not kept:
            kept.add(unit)
            room -= len(unit.text)
    text, places = "", []
    for clue in chain:
        units = [unit for unit in clue.reading.units if unit in kept]
        if units and not all(units[0].terms.issuperset(title) for title in clue.titles):
            text += f"{clue.label}: "
        for unit in units:
            text += f"{unit.table_header.text} " if unit.table_header else ""
            places.append((len(text), unit))
            text += f"{unit.text} "
    return text.rstrip(), places


def _tidied(text: str) -> str:
    """Without the punctuation around it, or a bracket that it does not close."""
    text = text.strip(" ,;:|")
    for opening, closing in _PAIRS.items():
        if (text.count(opening) % 2) if opening == closing else text.count(opening) != text.count(closing):
            text = text.strip(opening + closing)
            text = text.partition("(")[0].rstrip() if opening == "(" else text
    text = text.strip(' ,"“”') if text.count('"') <= 2 and text[:1] in '"“' and text[-1:] in '"”' else text
    return text if any(character.isalnum() for character in text) else ""
