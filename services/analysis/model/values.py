"""A language model finds a short answer, or all the values of one row, in one call."""

import asyncio
import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel

from citewell import v1 as pb
from citewell._reports.evidence import copy_group
from citewell._server.llm import ModelSession, as_data, estimate_tokens, load_prompt
from citewell._text.figures import find_figures
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.language import language_name

from ..findings import quotes_of
from ..units import Reading, Unit, spells, words_of
from ..values.chains import find_chains
from ..values.forms import with_unit
from ..values.guess import Guess, response, short_answer
from ..values.lookup import Clue, Lookup, Row
from ..values.tables import Tables, long_table_leads
from .listing import LONGEST_TEXT, Listing, Requests, at_most, passage_tokens, tagged

_CERTAINTY = {"proven": 1.0, "likely": 0.7}
_REPLY_TOKENS, _TOKENS_OF_A_VALUE = 300, 100
# A value needs this part of what a topic may read, unless whole documents were asked for.
_SHARE_OF_A_TOPIC = 0.3
_HITS_OF_EACH_QUERY, _NEWEST_QUERIES = 2, 4


class Value(BaseModel):
    sentences: Annotated[list[int], at_most(12)]
    answer: str = ""
    certainty: Literal["proven", "likely", "open", "inapplicable"]
    contradicting: Annotated[list[int], at_most(4)] = []


class _Missing(BaseModel):
    false_premise: bool = False
    missing: str = ""


class _Numbered(BaseModel):
    number: int


class Cell(Value, _Numbered):
    pass


class _Cells(BaseModel):
    values: Annotated[list[Cell], at_most(50)]


class HopReply(Requests, _Missing, Value):
    pass


class RowReply(Requests, _Missing, _Cells):
    pass


async def read_values(model: ModelSession, row: Row) -> pb.AnalyzeResponse:
    brief, system = row.brief, load_prompt(__package__, "values")
    head, tail = _task(row)
    tokens = _REPLY_TOKENS + _TOKENS_OF_A_VALUE * len(row.lookups)
    most = round(passage_tokens(brief.request.depth) * (1 if brief.requested else _SHARE_OF_A_TOPIC))
    room = min(model.affordable(system, tokens) - estimate_tokens(head + tail), most)
    readings = await asyncio.to_thread(_shortlist, row)
    listing = await asyncio.to_thread(Listing, brief, readings, room, row.subjects.others)
    user = "\n".join([head, listing.text or "Nothing was found.", tail])
    reply: HopReply | RowReply
    if len(row.lookups) == 1:
        reply = await model.ask(system, user, into=HopReply, max_tokens=tokens)
        values: dict[int, Value] = {1: reply}
    else:
        reply = await model.ask(system, user, into=RowReply, max_tokens=tokens)
        values = {cell.number: cell for cell in reply.values}
    unknown = Value(sentences=[], certainty="open")
    answers = [_answer(each, values.get(number, unknown), listing) for number, each in enumerate(row.lookups, 1)]
    unproven = [each for each in answers if each.signals.model_certainty < 1 and not each.not_applicable]
    for answer in unproven if len(answers) == 1 else ():
        answer.gaps.extend(listing.grounded([reply.missing]))
    if reply.false_premise and not row.lookups[0].is_cell and answers[0].chain:
        answers[0].false_premise = answers[0].chain[-1].refutes_premise = True
    leads = [*long_table_leads(row), *listing.leads(reply)] if unproven else []
    found = response(answers, [reading.source.id for reading in readings], leads)
    found.unread_passage_ids.extend(r.passage.id for r in brief.requested if unproven and r not in listing.shown)
    return found


def _task(row: Row) -> tuple[str, str]:
    """The columns come first, so that a provider can cache them for all of a table's rows."""
    wanted = [_described(lookup) for lookup in row.lookups]
    head = [f"<question>{as_data(wanted[0])}</question>"]
    if len(wanted) > 1:
        head = ["<wanted>", *(f"- ({n}) {as_data(text)}" for n, text in enumerate(wanted, 1)), "</wanted>"]
    if row.lookups[0].is_cell:
        head.insert(0, f"<purpose>{as_data(row.brief.plan.question)}</purpose>")
    tail = [f"<subject>{as_data(row.subject)}</subject>"] if row.subject else []
    tail += tagged("subject_is", (finding.claim for finding in row.brief.given[:3]))
    tail += tagged("tried", (result.query.query for result in row.brief.request.results[1:][-20:]))
    return "\n".join(head), "\n".join(
        [
            *tail,
            f"The report's language is {language_name(row.brief.plan.language or row.lookups[0].question.language)}.",
        ]
    )


def _described(lookup: Lookup) -> str:
    wanted = lookup.wanted
    text = (lookup.is_cell and ": ".join(filter(None, (wanted.name, wanted.question)))) or lookup.text
    notes = ["yes or no"] * (wanted.form.type == "boolean") + ["a list"] * wanted.form.list
    notes += [pb.ValueType.Name(wanted.type).rpartition("_")[2].lower()] * bool(wanted.type and lookup.is_cell)
    notes += [f"options: {' | '.join(lookup.options)}"] * bool(lookup.options)
    return f"{text} ({', '.join(notes)})" if notes else text


def _shortlist(row: Row) -> list[Reading]:
    """The chains so far, the table rows that are named, what the model asked for, and then the rest."""
    brief, first = row.brief, row.lookups[0]
    ranked = _own_first(row) if first.is_cell else find_chains(first, None).ranked
    by_id = {clue.passage.id: clue.reading for clue in ranked}
    known = [reading for reading in by_id.values() if any(map(brief.is_known, reading.units))]
    named = [clue.reading for lookup in row.lookups for clue in Tables(lookup).naming_clues]
    newest = brief.request.results[int(first.is_cell) :][-_NEWEST_QUERIES:]
    hits = [by_id[h.passage_id] for each in newest for h in each.hits[:_HITS_OF_EACH_QUERY] if h.passage_id in by_id]
    return list(dict.fromkeys([*known, *named, *brief.requested, *hits, *by_id.values()]))


def _own_first(row: Row) -> list[Clue]:
    return sorted(row.clues, key=lambda clue: row.subjects.own.keys().isdisjoint(clue.units))


def _answer(lookup: Lookup, value: Value, listing: Listing) -> pb.ShortAnswer:
    picked, clues = listing.picked(value.sentences), {clue.reading: clue for clue in lookup.clues}
    if not lookup.row.subjects.is_its_own(picked, value.answer):
        picked = []
    quoted = {clues[reading]: [u for u in reading.units if (reading, u) in picked] for reading, _ in picked}
    said = value.answer if picked and value.certainty in _CERTAINTY else ""
    text = _held_to_quotes(lookup, said, evidence_text(quotes_of(picked)))
    text, whole = _with_its_unit(text, [unit for _, unit in picked])
    certainty = _CERTAINTY[value.certainty] if text else 0
    signals = pb.AnswerSignals(
        method=pb.ANSWER_METHOD_LANGUAGE_MODEL, model_certainty=certainty, well_formed=bool(text)
    )
    own = {copy_group(reading.source) for reading, _ in picked}
    opposed = [
        unit.quote for reading, unit in listing.picked(value.contradicting) if copy_group(reading.source) not in own
    ]
    signals.coverage = certainty * lookup.is_cell
    answer = short_answer(lookup, Guess(text, tuple(quoted), (), signals, whole, contradicting=opposed), quoted)
    answer.not_applicable = value.certainty == "inapplicable" and bool(picked)
    return answer


def _held_to_quotes(lookup: Lookup, answer: str, evidence: str) -> str:
    """The answer if it is an option, a yes or a no, or if each piece of it stands in the evidence; else nothing."""
    text, say = " ".join(answer.split()).rstrip("。"), lookup.say
    for verdict in ("yes", "no"):
        if text.lower().rstrip(".") in (verdict, say(f"answer.{verdict}")):
            return say(f"answer.{verdict}")
    pieces = re.split("; |；|, (?:and )?|、", text)
    if all(piece in lookup.options for piece in (text.split("; ") if lookup.wanted.form.list else [text])):
        return text
    given = f"{evidence}\n{lookup.text}" if lookup.question.has_alternatives else evidence
    is_quoted = spells(given, text) or all(spells(evidence, piece) for piece in pieces)
    return text if is_quoted and len(text) <= 2 * LONGEST_TEXT and Grounds(given).gives_figures_and_links(text) else ""


def _with_its_unit(text: str, units: Sequence[Unit]) -> tuple[str, bool]:
    """A model may leave out a figure's unit. If it stands there with several, the answer is their whole sentences."""
    if not find_figures(text):
        return text, False
    words = r"\W*".join(map(re.escape, words_of(text)))
    pattern = re.compile(rf"(?<![A-Za-z0-9])(?<!\d[.,]){words}(?![.,]?\d)", re.IGNORECASE)
    readings: dict[str, Unit] = {}
    for unit in units:
        for said in map(unit.row.value, range(len(unit.row.cells))) if unit.row else [unit.text]:
            readings |= {with_unit(said, *found.span()): unit for found in pattern.finditer(said)}
    if len(readings) > 1:
        return " ".join(dict.fromkeys(str(unit.row or unit.text) for unit in readings.values())), True
    return next((reading for reading in readings if reading not in text), text), False
