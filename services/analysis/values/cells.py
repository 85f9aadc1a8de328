"""Fills a row's cells with no language model. An empty cell is better than a wrong one.

The column's words rank the subject's own sentences, and only the best go to the local reader, which is slow.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from citewell import v1 as pb
from citewell._text.dates import YEAR
from citewell._text.lexicons import words
from citewell._text.markup import plain_text
from citewell._text.measures import read_label
from citewell._text.negation import is_negated
from citewell._text.quantities import find_quantities, with_measure
from citewell._text.terms import STOP_WORDS, stem

from ..small_models import SmallModels
from ..units import Unit, spells, words_of
from .forms import has_form, only_value, other_qualifier, truth_of
from .guess import Guess
from .lookup import Clue, Lookup
from .question import Form
from .spans import narrowed, read, repeats
from .tables import Tables, as_truth

_LABELLED = re.compile(r"([^:：|]{2,40})(?:: |：)(.{1,200})")
_OUT_OF_FORCE = (pb.DOCUMENT_STATUS_SUPERSEDED, pb.DOCUMENT_STATUS_REJECTED, pb.DOCUMENT_STATUS_RETRACTED)
# How well a sentence or a label must fit the column: 1 if it has all its words.
_NAMED, _LIKE_A_LABEL, _WORTH_READING = 0.95, 0.5, 0.15
_UNDER_A_HEADING = 0.9
_MOST_READ, _LONGEST_READ = 2, 500
# The reader's margin, in logits, that a sentence needs with all of the column's words, and with none.
_MARGIN_IF_NAMED, _MARGIN_IF_NOT = -2.0, 8.0


class Place(NamedTuple):
    fit: float
    clue: Clue
    unit: Unit
    # The value, where a label stands beside it.
    value: str = ""


def closeness(wanted, said):
    stems = set(map(stem, said))
    return [float(stem(word) in stems) for word in wanted]


def fill_cells(lookups: Sequence[Lookup], models: SmallModels | None) -> dict[Lookup, Guess]:
    guesses = {lookup: _fill(lookup, models if models and models.can_read else None) for lookup in lookups}

    def is_taken(own: Guess) -> bool:
        """A value that fits another column better is that column's."""
        better = (other for other in guesses.values() if other.signals.coverage > own.signals.coverage)
        return any(
            not other.whole and other.grounds == own.grounds and spells(other.text, own.text) for other in better
        )

    return {lookup: _empty() if is_taken(guess) else guess for lookup, guess in guesses.items()}


def _fill(lookup: Lookup, reader: SmallModels | None) -> Guess:
    tables = Tables(lookup)
    if cell := tables.cell():
        return cell
    if (named := tables.instead_of(Guess())).rivals:
        return named
    places = sorted(_places(lookup), key=lambda place: -place.fit - 0.01 * bool(place.value))
    places = [place for place in places if place.clue.source.status not in _OUT_OF_FORCE] or places
    reader = reader if lookup.question.language == "en" else None
    guesses = (_guess(lookup, place, reader) for place in places[:_MOST_READ])
    if not (guess := next(filter(None, guesses), None)):
        best = next((place for place in places[:1] if place.fit >= _NAMED and not place.value), None)
        is_open = best and lookup.question.type != pb.ANSWER_TYPE_YES_NO and _is_to_the_point(lookup, best, "")
        return replace(_made(best, best.unit.text), whole=True) if best and is_open else _empty()
    # Another source that names the column may say otherwise.
    for place in (each for each in places if each.fit >= _NAMED and each.clue.source is not guess.chain[0].source):
        other = _guess(lookup, place, None)
        if other and _differ(guess, other):
            return replace(guess, contradicting=[place.unit.quote])
    return guess


def _places(lookup: Lookup) -> Iterator[Place]:
    subject = set(words_of(lookup.row.subject))
    wordings = [_telling(text, subject) for text in (lookup.name, lookup.wanted.question or lookup.name or lookup.text)]
    wordings = [each for number, each in enumerate(wordings) if each and each not in wordings[:number]]
    for clue in lookup.clues if wordings else ():
        above = _telling(
            " ".join(h for h in (*clue.reading.headings[-1:], clue.reading.topic) if h != clue.reading.title)
        )
        for unit in filter(lookup.row.subjects.may_tell, clue.units):
            pairs = list(_labelled(lookup, unit))
            for label, value in pairs:
                fit = max(min(_fit(wanted, label), _fit(label, wanted)) for wanted in wordings)
                if fit >= _LIKE_A_LABEL and _has_type(lookup, value):
                    yield Place(fit, clue, unit, value)
            if unit.is_prose and not pairs and _has_type(lookup, unit.text):
                said = _telling(unit.text, subject)
                if (fit := max(_fit(wanted, said, above) for wanted in wordings)) >= _WORTH_READING:
                    yield Place(fit, clue, unit)


def _labelled(lookup: Lookup, unit: Unit) -> Iterator[tuple[list[str], str]]:
    """The cells of the subject's row under their headers, a table of names and values, or lines like "Staff: 50"."""
    if not (row := unit.row):
        lines = [
            _LABELLED.fullmatch(plain_text(line, unit.quote.markup).strip()) for line in unit.quote.text.splitlines()
        ]
        for line in filter(None, lines if unit.is_prose and all(lines) else ()):
            if len(line[1].split()) <= 4 and len(line[2].split()) <= 8:
                yield _telling(read_label(line[1]).name), with_measure(line[2].rstrip(".。;"), read_label(line[1]))
    elif any(spells(lookup.row.subject, cell) for cell in row.cells):
        yield from ((_telling(read_label(row.label(at)).name), row.value(at)) for at in range(1, len(row.cells)))
    elif len(row.cells) == 2:
        yield _telling(read_label(row.cells[0]).name), row.value(1)


def _guess(lookup: Lookup, place: Place, reader: SmallModels | None) -> Guess | None:
    question, text, margin = lookup.question, place.unit.text, None
    given = place.clue.label_terms.union(map(stem, words_of(lookup.row.subject)))
    if question.type == pb.ANSWER_TYPE_YES_NO:
        truth = "" if place.value else truth_of(question, text, given)
        value = lookup.say(f"answer.{truth}") if truth else as_truth(lookup, place.value)
    elif place.value:
        value = place.value
    elif not (value := only_value(question, text, given) if place.fit >= _NAMED else "") and reader:
        before = "" if spells(text, lookup.row.subject) or not lookup.row.subject else f"{lookup.row.subject}: "
        spans = read(question, before + text[:_LONGEST_READ], [(len(before), place.unit)], reader)
        for span in spans[:1]:
            is_sure = span.margin >= _MARGIN_IF_NOT + (_MARGIN_IF_NAMED - _MARGIN_IF_NOT) * place.fit
            if is_sure and _has_type(lookup, span.text) and not repeats(question, span.text) and not is_negated(text):
                value, margin = narrowed(question.form, span.text), span.margin
    if not value or not _is_to_the_point(lookup, place, value):
        return None
    return _made(place, value, margin)


def _is_to_the_point(lookup: Lookup, place: Place, value: str) -> bool:
    text, evidence = place.unit.text, f"{place.clue.label} {place.unit.with_header}"
    # "Turnover is…" turns to no stranger, if that is the column's own word.
    opening = _telling(text)[:1]
    is_the_column = _fit(opening, _telling(lookup.name or lookup.text)) >= _LIKE_A_LABEL
    picked = [(place.clue.reading, place.unit)]
    return lookup.row.subjects.is_its_own(picked, value, sure=is_the_column) and bool(
        place.value or not other_qualifier(lookup.text, text, evidence, value or text)
    )


def _has_type(lookup: Lookup, text: str) -> bool:
    question = lookup.question
    if question.unit:
        return any(each.unit and each.unit.kind == question.unit.kind for each in find_quantities(text))
    return bool(text.strip("-–— ")) and (question.form is Form.NAME or has_form(question.form, text))


def _differ(one: Guess, other: Guess) -> bool:
    """Values of different years do not, nor does one that is part of the other."""
    years = [set(YEAR.findall(guess.grounds[0].text.replace(guess.text, ""))) for guess in (one, other)]
    amounts = [{(each.value, each.unit) for each in find_quantities(guess.text)} for guess in (one, other)]
    is_the_same = spells(one.text, other.text) or spells(other.text, one.text) or amounts[0] & amounts[1]
    return not is_the_same and not (all(years) and years[0] != years[1])


def _made(place: Place, text: str, margin: float | None = None) -> Guess:
    method = pb.ANSWER_METHOD_TABLE if place.unit.row else pb.ANSWER_METHOD_READER if margin else pb.ANSWER_METHOD_WORDS
    signals = pb.AnswerSignals(method=method, coverage=0.5 + place.fit / 2, reader_margin=margin, well_formed=True)
    return Guess(text, (place.clue,), [place.unit], signals)


def _empty() -> Guess:
    return Guess(signals=pb.AnswerSignals(method=pb.ANSWER_METHOD_WORDS))


def _telling(text: str, without: set[str] | None = None) -> list[str]:
    """Without small words, and those that only say how a thing is given, as "count" does in "employee count"."""
    said = [
        word for word in words_of(text) if word not in STOP_WORDS and word not in (without or ()) and word[0].isalpha()
    ]
    return [word for word in said if word not in words("cells.generic")] or said


def _fit(wanted: Sequence[str], said: Sequence[str], above: Sequence[str] = ()) -> float:
    pairs = zip(closeness(wanted, said), closeness(wanted, above), strict=True)
    return fmean([max(own, _UNDER_A_HEADING * headed) for own, headed in pairs] or [0])
