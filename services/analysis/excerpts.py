"""Grows a sentence into an excerpt that makes sense by itself."""

from collections.abc import Iterator
from dataclasses import dataclass

from citewell import v1 as pb
from citewell.text.terms import count_words

from . import prose
from .units import Reading, Unit

_MOST_LOOKING_BACK = 2
_ENOUGH_WORDS = 45
_MOST_WORDS = 90
_MOST_CODE_LINES = 32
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
    def has_code(self) -> bool:
        return any(unit.quote.kind == pb.BLOCK_KIND_CODE for unit in self.units)


def excerpts(reading: Reading, *, brief: bool) -> Iterator[Excerpt]:
    """One for each unit that can anchor one. A brief excerpt has no more sentences than it needs."""
    for position, seed in enumerate(reading.units):
        if seed.quote.kind == pb.BLOCK_KIND_TABLE:
            yield Excerpt(reading, seed, (seed,), 0.8)
        elif seed.is_prose and prose.is_sentence(seed.text):
            yield from _grown(reading, position, brief=brief)
        elif seed.is_prose and brief:
            # "Notice period: 30 days" is no sentence, but it may be the fact that was asked for.
            yield Excerpt(reading, seed, (seed,), 0.55)


def _grown(reading: Reading, position: int, *, brief: bool) -> Iterator[Excerpt]:
    units = reading.units
    first = last = position
    while position - first < _MOST_LOOKING_BACK and _needs_previous(units, first):
        first -= 1
    while not brief and _can_go_on(units, first, last):
        last += 1
    attached = _attachment(units, last, brief=brief)
    if prose.leads_in(units[last].text) and not attached:
        if last == position:
            return
        last -= 1
    sentences = units[first : last + 1]
    yield Excerpt(reading, units[position], (*sentences, *attached), _form(reading, sentences))


def _needs_previous(units: list[Unit], index: int) -> bool:
    if index == 0 or not prose.points_back(units[index].text):
        return False
    previous = units[index - 1]
    if previous.block != units[index].block and prose.points_to_topic(units[index].text):
        return False
    return previous.is_prose and prose.is_sentence(previous.text) and not prose.leads_in(previous.text)


def _can_go_on(units: list[Unit], first: int, last: int) -> bool:
    if last + 1 == len(units) or prose.leads_in(units[last].text):
        return False
    following = units[last + 1]
    words = sum(count_words(unit.text) for unit in units[first : last + 1])
    if (
        not following.is_prose
        or not prose.is_sentence(following.text)
        or words + count_words(following.text) > _MOST_WORDS
    ):
        return False
    if prose.is_about_the_page(following.text) and not prose.leads_in(following.text):
        return False
    if following.block != units[last].block:
        return words < _ENOUGH_WORDS / 2 and following.quote.kind == units[last].quote.kind == pb.BLOCK_KIND_PARAGRAPH
    return words < _ENOUGH_WORDS or prose.points_back(following.text)


def _attachment(units: list[Unit], last: int, *, brief: bool) -> list[Unit]:
    """The code, table or list that the last sentence leads to."""
    rest = units[last + 1 :]
    announced = prose.leads_in(units[last].text)
    if brief and not announced:
        return []
    if rest and not announced and prose.leads_in(rest[0].text) and count_words(rest[0].text) <= 3:
        rest = rest[1:]  # A bare "Example:".
    if rest and not rest[0].is_prose:
        wanted = announced or rest[0].quote.kind == pb.BLOCK_KIND_CODE
        return rest[:1] if wanted and rest[0].text.count("\n") < _MOST_CODE_LINES else []
    items: list[Unit] = []
    for unit in rest if announced and units[last].quote.kind != pb.BLOCK_KIND_LIST_ITEM else ():
        if unit.quote.kind != pb.BLOCK_KIND_LIST_ITEM:
            break
        items.append(unit)
    if sum(count_words(item.text) for item in items) > _MOST_LIST_WORDS:
        items = [item for index, item in enumerate(items) if index == 0 or item.block != items[index - 1].block]
    complete = items and not any(prose.leads_in(item.text) for item in items)
    return items if complete and sum(count_words(item.text) for item in items) <= _MOST_LIST_WORDS else []


def _form(reading: Reading, sentences: list[Unit]) -> float:
    opening = sentences[0]
    form = 1.0
    if prose.points_back(opening.text):
        form *= 0.9 if prose.points_to_topic(opening.text) else 0.55
    if any(prose.is_about_the_page(unit.text) and not prose.leads_in(unit.text) for unit in sentences):
        form *= 0.65
    index = reading.units.index(opening)
    if index and reading.units[index - 1].block == opening.block:
        form *= 0.92
    if opening.text.startswith("("):
        form *= 0.7
    return form
