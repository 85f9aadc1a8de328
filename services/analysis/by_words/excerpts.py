"""Grows a sentence into an excerpt that makes sense by itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from citewell import v1 as pb
from citewell._text import prose
from citewell._text.sentences import leads_in
from citewell._text.terms import count_words

from ..units import Reading, Unit, needs_previous

_MOST_LOOKING_BACK = 2
_SLIGHT_WORDS = 14
_MOST_WORDS = 110
_MOST_CODE_LINES = 25
_MOST_IN_A_REPLY = 5
_IN_A_PROCEDURE = (pb.BLOCK_KIND_LIST_ITEM, pb.BLOCK_KIND_CODE)
_MOST_TABLE_ROWS = 12
_MOST_LIST_WORDS = 170


@dataclass(frozen=True, eq=False)
class Excerpt:
    reading: Reading
    # The unit it was grown from.
    seed: Unit
    units: tuple[Unit, ...]
    # 1 if it reads well alone; less for each thing that it leaves the reader without.
    form: float

    @property
    def opens_section(self) -> bool:
        return self.reading.passage.position == 0 and self.seed is self.reading.units[0]

    @property
    def starts_mid_block(self) -> bool:
        index = self.reading.units.index(self.units[0])
        return index > 0 and self.reading.units[index - 1].block == self.units[0].block

    @property
    def has_code(self) -> bool:
        return any(unit.quote.kind == pb.BLOCK_KIND_CODE for unit in self.units)


def excerpts(reading: Reading, *, brief: bool, enough_words: int) -> Iterator[Excerpt]:
    """One for each unit that can anchor one. A brief excerpt has no more sentences than it needs."""
    version_notes = {unit.block for unit in reading.units if prose.is_version_note(unit.text)}
    procedures = {unit: steps for steps in _procedures(reading.units) for unit in steps}
    for position, seed in enumerate(reading.units):
        if seed in procedures and not brief:
            yield Excerpt(reading, seed, procedures[seed], 1)
        elif seed.is_prose and prose.is_question(seed.text):
            yield from [Excerpt(reading, seed, (seed, *reply), 1)] if (reply := _reply(reading.units, position)) else []
        elif brief and seed.quote.kind == pb.BLOCK_KIND_LIST_ITEM and (item := _short_item(reading.units, seed)):
            yield Excerpt(reading, seed, item, 1)
        elif seed.block in version_notes:
            yield from [Excerpt(reading, seed, (seed,), 0.55)] if brief else []
        elif seed.quote.kind == pb.BLOCK_KIND_TABLE:
            yield Excerpt(reading, seed, (seed,), 0.85 if brief else 0.5)
        elif seed.is_prose and prose.is_sentence(seed.text):
            yield from _grown(reading, position, enough_words, brief=brief)
        elif seed.is_prose and prose.is_statement(seed.text) and not seed.text[0].islower():
            # "The command is", and then the command.
            code = [unit for unit in reading.units[position + 1 :][:1] if unit.quote.kind == pb.BLOCK_KIND_CODE]
            yield Excerpt(reading, seed, (seed, *code), _form(reading, [seed]) * (1 if brief or code else 0.85))
        elif seed.is_prose and brief:
            # "Notice period: 30 days" is no sentence, but it may be the fact that was asked for.
            yield Excerpt(reading, seed, (seed,), 0.55)


def _procedures(units: list[Unit]) -> Iterator[tuple[Unit, ...]]:
    """Numbered lists, with their lead-in, their code and the warning under them. Half a procedure does harm."""
    for first in (index for index, unit in enumerate(units) if unit.quote.step == 1):
        end = first + 1
        while end < len(units) and units[end].quote.kind in _IN_A_PROCEDURE and units[end].quote.step != 1:
            end += 1
        if end < len(units) and (units[end].quote.kind == pb.BLOCK_KIND_NOTE or prose.is_warning(units[end].text)):
            end = max(index for index, unit in enumerate(units) if unit.block == units[end].block) + 1
        start = first - 1 if first and units[first - 1].is_prose and leads_in(units[first - 1].text) else first
        yield tuple(units[start:end])


def _reply(units: list[Unit], question: int) -> list[Unit]:
    """What follows a question in an FAQ."""
    following = units[question + 1 :]
    reply = list(takewhile(lambda u: u.block == following[0].block and not prose.is_question(u.text), following))
    return reply[:_MOST_IN_A_REPLY]


def _short_item(units: list[Unit], seed: Unit) -> tuple[Unit, ...]:
    """A short list item is read as one: its first words name what the rest is about."""
    item = tuple(unit for unit in units if unit.block == seed.block)
    return item if len(item) > 1 and sum(count_words(unit.text) for unit in item) <= 2 * _SLIGHT_WORDS else ()


def _grown(reading: Reading, position: int, enough_words: int, *, brief: bool) -> Iterator[Excerpt]:
    units = reading.units
    first = last = position
    while position - first < _MOST_LOOKING_BACK and needs_previous(units, first):
        first -= 1
    while _can_go_on(units, first, last, enough_words) and (
        not brief or (last == position and _is_slight(units[last]))
    ):
        last += 1
    attached = _attachment(units, last, brief=brief)
    if leads_in(units[last].text) and not attached:
        if last == position:
            return
        last -= 1
    sentences = units[first : last + 1]
    yield Excerpt(reading, units[position], (*sentences, *attached), _form(reading, sentences))


def _misses_its_page(text: str) -> bool:
    """ "The example below:" is fine, since the example comes along."""
    leads_on = leads_in(text) and not any(word in text for word in ("above", "previous", "output"))
    return prose.is_about_the_page(text) and not leads_on


def _is_slight(unit: Unit) -> bool:
    """A short sentence often only names the thing whose value the next one gives."""
    return count_words(unit.text) < _SLIGHT_WORDS and not any(character.isdigit() for character in unit.text)


def _can_go_on(units: list[Unit], first: int, last: int, enough_words: int) -> bool:
    if last + 1 == len(units) or leads_in(units[last].text):
        return False
    following = units[last + 1]
    words = sum(count_words(unit.text) for unit in units[first : last + 1])
    if (
        not following.is_prose
        or not prose.is_sentence(following.text)
        or words + count_words(following.text) > _MOST_WORDS
    ):
        return False
    if _misses_its_page(following.text) or prose.cites_its_document(following.text):
        return False
    if following.block != units[last].block:
        return words < enough_words / 2 and following.quote.kind == units[last].quote.kind == pb.BLOCK_KIND_PARAGRAPH
    return words < enough_words or (words < 2 * enough_words and prose.points_back(following.text))


def _attachment(units: list[Unit], last: int, *, brief: bool) -> list[Unit]:
    """The code, table or list that the last sentence leads to."""
    rest = units[last + 1 :]
    announced = leads_in(units[last].text)
    if brief and not announced:
        return []
    if rest and not announced and leads_in(rest[0].text) and count_words(rest[0].text) <= 3:
        rest = rest[1:]  # A bare "Example:".
    if rest and rest[0].quote.kind == pb.BLOCK_KIND_CODE:
        return rest[:1] if rest[0].text.count("\n") < _MOST_CODE_LINES else []
    if rest and rest[0].quote.kind == pb.BLOCK_KIND_TABLE:
        rows = [unit for unit in rest if unit.block == rest[0].block]
        return rows if announced and len(rows) <= _MOST_TABLE_ROWS else []
    items: list[Unit] = []
    for unit in rest if announced and units[last].quote.kind != pb.BLOCK_KIND_LIST_ITEM else ():
        if unit.quote.kind != pb.BLOCK_KIND_LIST_ITEM:
            break
        items.append(unit)
    if sum(count_words(item.text) for item in items) > _MOST_LIST_WORDS:
        items = [item for index, item in enumerate(items) if index == 0 or item.block != items[index - 1].block]
    complete = items and not any(leads_in(item.text) for item in items)
    return items if complete and sum(count_words(item.text) for item in items) <= _MOST_LIST_WORDS else []


def _form(reading: Reading, sentences: list[Unit]) -> float:
    opening = sentences[0]
    form = 1.0
    if prose.points_back(opening.text):
        under_heading = reading.passage.position == 0 and opening is reading.units[0]
        form *= 0.9 if under_heading or prose.points_to_topic(opening.text) else 0.55
    if any(_misses_its_page(unit.text) for unit in sentences):
        form *= 0.6
    if any(prose.cites_its_document(unit.text) for unit in sentences):
        form *= 0.9
    # The tail of a sentence that began above a list or a code block, or an aside.
    if opening.text.startswith("(") or (opening.text[0].islower() and not reading.is_named(opening.text.split()[0])):
        form *= 0.5
    return form
