"""Answering by a language model, which picks numbered sentences and never writes a quote."""

import asyncio
import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from citewell import v1 as pb
from citewell._server.llm import ModelSession, as_data, estimate_tokens, load_prompt
from citewell._server.privacy import is_private
from citewell._text.figures import find_figures
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.language import language_name
from citewell._text.terms import is_unspaced, terms

from ..by_model.listing import picked_from, source_lines
from ..findings import quotes_of
from ..units import Unit
from .by_table import Tables
from .case import Case, Clue
from .chains import find_chains
from .forms import with_unit
from .guess import Guess, short_answer, source_order
from .leads import make_lead
from .links import Links

_CERTAINTY = {"proven": 1.0, "likely": 0.7, "open": 0.0}
_REPLY_TOKENS = 400
_PASSAGE_TOKENS = 4000
_HITS_OF_EACH_QUERY, _NEWEST_QUERIES = 2, 4
_MOST_QUERIES = 3
_LONGEST_TEXT = 300

Picked = tuple[Clue, Unit]


class HopReply(BaseModel):
    sentences: list[int]
    answer: str = ""
    certainty: Literal["proven", "likely", "open"]
    false_premise: bool = False
    contradicting: list[int] = []
    missing: str = ""
    queries: list[str] = []


async def answer_with_model(model: ModelSession, case: Case) -> pb.FindAnswerResponse:
    system, task, links = load_prompt(__package__, "answer"), _task(case), Links(case)
    room = min(model.room(system, _REPLY_TOKENS) - estimate_tokens(task), _PASSAGE_TOKENS)
    ranked = (await asyncio.to_thread(find_chains, case, links, None)).ranked
    tables = await asyncio.to_thread(Tables, case)
    shortlist = _shortlist(case, ranked, tables.naming_clues)
    passages, numbered = await asyncio.to_thread(_numbered_passages, shortlist, room)
    reply = await model.ask(system, f"{passages}\n{task}", into=HopReply, max_tokens=_REPLY_TOKENS)

    picked = picked_from(numbered, reply.sentences)
    quoted = {clue: [u for u in clue.reading.units if (clue, u) in picked] for clue, _ in picked}
    text = _held_to_quotes(case, reply.answer, picked) if reply.certainty != "open" else ""
    text, whole = _with_its_unit(text, [unit for _, unit in picked])
    certainty = _CERTAINTY[reply.certainty] if text else 0
    signals = pb.AnswerSignals(
        method=pb.ANSWER_METHOD_LANGUAGE_MODEL, model_certainty=certainty, well_formed=bool(text)
    )
    answer = short_answer(case, links, Guess(text, tuple(quoted), (), signals, whole), quoted)
    if answer.chain:
        answer.false_premise = answer.chain[-1].refutes_premise = reply.false_premise
        opposed = [unit.quote for clue, unit in picked_from(numbered, reply.contradicting) if clue not in quoted]
        answer.chain[-1].contradicting.extend(opposed)
    # What is missing and the queries are streamed and printed, so they too may only use what was read.
    grounds = Grounds(f"{case.whole_question}\n{_evidence(numbered)}")
    if certainty < 1 and (gap := " ".join(reply.missing.split())) and len(gap) <= _LONGEST_TEXT and grounds.gives(gap):
        answer.gaps.append(gap)
    queries = [grounds.without_inventions(query[:_LONGEST_TEXT]) for query in reply.queries[:_MOST_QUERIES]]
    leads = [*tables.leads(), *_leads(case, queries)] if certainty < 1 else []
    return pb.FindAnswerResponse(answer=answer, source_ids=source_order(list(quoted), ranked, answer), leads=leads)


def _task(case: Case) -> str:
    lines = [f"<question>{as_data(case.whole_question)}</question>"]
    if tried := [as_data(result.query.query[:_LONGEST_TEXT]) for result in case.results[1:]]:
        lines += ["<tried>", *(f"- {query}" for query in tried[-20:]), "</tried>"]
    return "\n".join([*lines, f"The report's language is {language_name(case.language)}."])


def _shortlist(case: Case, ranked: Sequence[Clue], with_named_rows: Sequence[Clue]) -> list[Clue]:
    """The chain so far, the rows that the question names, what the model's own queries found, and then the rest."""
    known = [(quote.source_id, quote.start) for link in case.known_chain for quote in link.quotes]
    chain = [
        c for c in ranked if any(c.source.id == id_ and c.passage.start <= at < c.passage.end for id_, at in known)
    ]
    by_id = {clue.passage.id: clue for clue in ranked}
    hits = [hit for result in case.results[-_NEWEST_QUERIES:] for hit in result.hits[:_HITS_OF_EACH_QUERY]]
    return list(
        dict.fromkeys(
            [*chain, *with_named_rows, *(by_id[h.passage_id] for h in hits if h.passage_id in by_id), *ranked]
        )
    )


def _numbered_passages(clues: Sequence[Clue], room: int) -> tuple[str, list[Picked]]:
    blocks: list[str] = []
    numbered: list[Picked] = []
    for clue in clues:
        lines = [f"[{n}] {as_data(unit.with_header)}" for n, unit in enumerate(clue.reading.units, len(numbered) + 1)]
        block = "\n".join(source_lines(clue.source, clue.label, lines))
        if (cost := estimate_tokens(block)) <= room:
            room -= cost
            blocks.append(block)
            numbered += [(clue, unit) for unit in clue.reading.units]
    return "\n".join(blocks) or "Nothing was found.", numbered


def _evidence(picked: Sequence[Picked]) -> str:
    return evidence_text(quotes_of([(clue.reading, unit) for clue, unit in picked]))


def _held_to_quotes(case: Case, answer: str, picked: Sequence[Picked]) -> str:
    """The answer if it is a yes or a no, or if its words stand together in the picked sentences; else nothing."""
    text = " ".join(answer.split()).rstrip("。")
    if not picked or len(text) > _LONGEST_TEXT:
        return ""
    for verdict in ("yes", "no"):
        if text.lower().rstrip(".") in (verdict, case.say(f"answer.{verdict}")):
            return case.say(f"answer.{verdict}")
    words, given = _words(text), _words(" ".join([_evidence(picked), *case.question.options]))
    return text if words.strip() and words in given and Grounds(_evidence(picked)).gives_figures_and_links(text) else ""


def _with_its_unit(text: str, units: Sequence[Unit]) -> tuple[str, bool]:
    """A model may leave out a figure's unit. If it stands there with several, the answer is their whole sentences."""
    if not find_figures(text):
        return text, False
    words = r"\W*".join(map(re.escape, _words(text).split()))
    pattern = re.compile(rf"(?<![A-Za-z0-9])(?<!\d[.,]){words}(?![.,]?\d)", re.IGNORECASE)
    readings: dict[str, Unit] = {}
    for unit in units:
        for said in map(unit.row.value, range(len(unit.row.cells))) if unit.row else [unit.text]:
            readings |= {with_unit(said, *found.span()): unit for found in pattern.finditer(said)}
    if len(readings) > 1:
        return " ".join(dict.fromkeys(str(unit.row or unit.text) for unit in readings.values())), True
    return next((reading for reading in readings if reading not in text), text), False


def _words(text: str) -> str:
    """Whole words with a space on each side; in a script without spaces, each character is one."""
    tokens = re.findall(r"\w+", "".join(f" {c} " if is_unspaced(c) else c for c in text.casefold()))
    return f" {' '.join(tokens)} "


def _leads(case: Case, queries: Sequence[str]) -> list[pb.Lead]:
    """A model that has seen private text may put it in any words, so only the question's own are safe."""
    saw_private = any(map(is_private, case.sources.values()))
    asked = set(_words(case.whole_question).split())
    return [
        make_lead(
            case,
            pb.LEAD_KIND_SEARCH,
            query,
            1 - 0.1 * position,
            private=saw_private and not asked.issuperset(_words(query).split()),
        )
        for position, query in enumerate(queries)
        if terms(query)
    ]
