"""Answers from a table: with the cell that the question addresses, or else with the whole row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from citewell import v1 as pb
from citewell._text.lexicons import words
from citewell._text.measures import Measure
from citewell._text.tables import Address, Row, address, looks_past
from citewell._text.terms import count_words, terms

from .guess import Guess
from .lookup import Clue, Lookup
from .lookup import Row as ValuesRow

_MOST_ROWS_SHOWN = 3
# A cell with this many words is running text, which the reader can read.
_PROSE_WORDS = 8
# With this many passages of one table, search may have had to leave out the row.
_LONG_TABLE, _PASSAGES_OF_A_TABLE = 15, 200


class Tables:
    """The rows of all the passages, and those of them that the question names."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        clues = sorted(lookup.clues, key=lambda clue: -clue.search_score)
        self._places = {unit.row: (clue, unit) for clue in clues for unit in clue.units if unit.row}
        self._named = address(lookup.question.text, self._places, Measure(lookup.question.unit)) if self._places else []

    @property
    def naming_clues(self) -> list[Clue]:
        return [self._places[each.row][0] for each in self._named[:_MOST_ROWS_SHOWN]]

    def cell(self) -> Guess | None:
        """Rows of one source that give different values are different things. Those of two sources are a dispute."""
        values = {each.row: self._value(each) for each in self._named}
        if not values or not all(values.values()):
            return None
        first, *others = values
        said = {(self._places[row][0].source.id, value) for row, value in values.items()}
        are_alike = len({(each.name, tuple(each.row.header)) for each in self._named}) == 1
        if len(said) > len(dict(said)) or (len(set(values.values())) > 1 and not are_alike):
            return None
        guess = self._guess([first], values[first])
        guess.signals.well_formed, guess.signals.coverage = True, 1
        guess.contradicting = [self._places[row][1].quote for row in others if values[row] != values[first]][:1]
        return guess

    def instead_of(self, guess: Guess) -> Guess:
        """Words and the reader know no columns, so what they took from a row gives way to the whole of it."""
        read = [unit.row for unit in guess.grounds if unit.row]
        if not read and (guess.text or not self._named):
            return guess
        if self._lookup.question.options:
            return Guess(chain=guess.chain, grounds=guess.grounds)
        rows = list({str(row): row for row in [each.row for each in self._named] or self._best_by_words()}.values())
        if not rows:
            return Guess(chain=guess.chain)
        if len(rows) > 1:
            width = 1 if len({row.cells[0] for row in rows}) == len(rows) else 2
            rivals = [", ".join(row.cells[:width]) for row in rows]
            return replace(self._guess(rows[:_MOST_ROWS_SHOWN], ""), rivals=rivals)
        in_prose = any(guess.text in cell and count_words(cell) >= _PROSE_WORDS for cell in rows[0].cells)
        if read == rows and in_prose and guess.signals.HasField("reader_margin"):
            return guess
        text = str(rows[0]) if self._speaks_of_it(rows[0]) else ""
        whole = replace(self._guess(rows, text), whole=bool(text))
        whole.signals.method = pb.ANSWER_METHOD_TABLE if self._named else pb.ANSWER_METHOD_WORDS
        if text and self._named and not self._lookup.question.asked:
            whole.signals.coverage = 1
        return whole

    def _value(self, found: Address) -> str:
        if found.column is None or self._lookup.question.options or _is_blank(found):
            return ""
        value = found.row.value(found.column)
        return as_truth(self._lookup, value) if self._lookup.question.type == pb.ANSWER_TYPE_YES_NO else value

    def _best_by_words(self) -> list[Row]:
        question = self._lookup.question
        required = question.name_terms | {term for term in question.terms if term[0].isdigit()}
        shares = {
            row: question.share(held)
            for row, (clue, unit) in self._places.items()
            if (held := unit.terms | clue.label_terms).issuperset(required)
        }
        best = max(shares.values(), default=0)
        return [row for row, share in shares.items() if share == best]

    def _speaks_of_it(self, row: Row) -> bool:
        """Not if the row has only the name, or the cell that was asked for is empty."""
        naming = " ".join(f"{each.name} {each.row.label(key)}" for each in self._named for key in each.keys)
        asked = self._lookup.question.asked - set(terms(naming))
        if any(map(_is_blank, self._named)) or looks_past(self._lookup.question.text, row):
            return False
        return not asked or not asked.isdisjoint(terms(str(row), characters=True))

    def _guess(self, rows: Sequence[Row], text: str) -> Guess:
        places = [self._places[row] for row in rows]
        chain = tuple(dict.fromkeys(clue for clue, _ in places))
        return Guess(text, chain, [unit for _, unit in places], pb.AnswerSignals(method=pb.ANSWER_METHOD_TABLE))


def as_truth(lookup: Lookup, cell: str) -> str:
    said = cell.lower().rstrip("\ufe0f.")
    return next((lookup.say(f"answer.{truth}") for truth in ("yes", "no") if said in words(f"cells.{truth}")), "")


def long_table_leads(row: ValuesRow) -> list[pb.Lead]:
    """Search ranks passages by their words, and in a long table most passages may have all of a row's words."""
    tables = (each for each in row.brief.readings if each.source.knowledge_base and any(u.row for u in each.units))
    leads = []
    for source_id, passages in Counter(reading.source.id for reading in tables).most_common(1):
        if passages >= _LONG_TABLE or row.subjects.rivals:
            leads.append(row.brief.lead(row.subject or row.lookups[0].question.text, 1))
            leads[0].query.MergeFrom(pb.Query(source_ids=[source_id], max_passages=_PASSAGES_OF_A_TABLE))
    return leads


def _is_blank(found: Address) -> bool:
    return found.column is not None and not found.row.cells[found.column].strip("-–— ")
