"""Has a language model word a template. Code keeps the structure, and the example's facts out of it."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel

from citewell import v1 as pb
from citewell._reports.outline import LONGEST_HEADING, LONGEST_PURPOSE
from citewell._server.llm import ModelSession, ModelUnavailable, as_data, load_prompt
from citewell._text.grounding import Grounds
from citewell._text.language import language_name
from citewell.errors import one_line

from .draft import Draft

_SECTIONS_PER_CALL = 20
_TOKENS_PER_SECTION = 110
_OPENING_SHOWN = 300


class Worded(BaseModel):
    section: int
    heading: str
    purpose: str
    core: bool


class TemplateReply(BaseModel):
    sections: list[Worded]


async def improve(model: ModelSession, draft: Draft) -> None:
    """Changes the draft. What the model fails to give stays as the rules made it."""
    if not draft.guessed_purposes and not draft.guessed_marks:
        return
    sections = draft.sections
    batches = [sections[i : i + _SECTIONS_PER_CALL] for i in range(0, len(sections), _SECTIONS_PER_CALL)]
    outcomes = await asyncio.gather(*(_word(model, draft, batch) for batch in batches), return_exceptions=True)
    failures = [outcome for outcome in outcomes if outcome is not None]
    for failure in failures:
        if not isinstance(failure, ModelUnavailable):
            raise failure
    draft.warnings += [f.warning("making the template") for f in failures[:1] if isinstance(f, ModelUnavailable)]


async def _word(model: ModelSession, draft: Draft, batch: Sequence[pb.OutlineSection]) -> None:
    kind = "an example report" if draft.facts else "a template: repeat each heading as it is"
    entries = [_entry(number, section, draft) for number, section in enumerate(batch, 1)]
    task = f"These are from {kind}. Write in {language_name(draft.language)}."
    reply = await model.ask(
        load_prompt(__package__, "template"),
        "\n".join(["<sections>", *entries, "</sections>", task]),
        into=TemplateReply,
        max_tokens=50 + _TOKENS_PER_SECTION * len(batch),
    )
    for worded in reply.sections:
        if 1 <= worded.section <= len(batch):
            _take(worded, batch[worded.section - 1], draft)


def _entry(number: int, section: pb.OutlineSection, draft: Draft) -> str:
    original = draft.originals.get(section.id)
    own = "" if section.id in draft.guessed_purposes else section.purpose
    heading, text = (original.text, original.opening) if original else (section.heading, own)
    table = " (with a table)" if original and original.has_table else ""
    shown = f"{one_line(heading, LONGEST_HEADING)}{table}: {one_line(text, _OPENING_SHOWN)}"
    return f"[{number}] {'##' if section.parent_id else '#'} {as_data(shown)}"


def _take(worded: Worded, section: pb.OutlineSection, draft: Draft) -> None:
    heading, purpose = one_line(worded.heading.lstrip("# "), LONGEST_HEADING), one_line(worded.purpose, LONGEST_PURPOSE)
    if draft.facts and _is_general(heading, section, draft):
        section.heading = heading
    if section.id in draft.guessed_purposes and _is_general(purpose, section, draft):
        section.purpose = purpose
    if draft.guessed_marks:
        section.core = worded.core


def _is_general(text: str, section: pb.OutlineSection, draft: Draft) -> bool:
    if not any(map(str.isalpha, text)) or not Grounds(section.heading).gives_figures_and_links(text):
        return False
    return draft.facts is None or draft.facts.removed(text) == text
