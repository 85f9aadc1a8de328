"""Has a language model judge the paraphrases that code cannot settle."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pydantic import BaseModel, field_validator

from citewell import v1 as pb
from citewell._server.llm import ModelSession, as_data, estimate_tokens, load_prompt
from citewell._text.markup import quote_text

_VERDICTS = {
    "stated": (pb.VERDICT_SUPPORTED, 0.95),
    "follows": (pb.VERDICT_SUPPORTED, 0.8),
    "partial": (pb.VERDICT_PARTIAL, 0.4),
    "unsupported": (pb.VERDICT_UNSUPPORTED, 0.1),
    "contradicted": (pb.VERDICT_CONTRADICTED, 0.0),
}
_NAMING_THE_QUOTE = (
    'In `quote`, name the one quote that most decides the verdict, such as "Q2", if there is one. '
    "Leave `problem` empty for `stated` and `follows`."
)
_SORTING = "Put each sentence's number in exactly one list."
_MOST_PER_CALL = 20
_TOKENS_PER_VERDICT = 70
_LONGEST_ENDING = 200


class Judgement(BaseModel):
    sentence: int
    verdict: Literal["stated", "follows", "partial", "unsupported", "contradicted"]
    quote: str = ""
    problem: str = ""

    @field_validator("quote", mode="before")
    @classmethod
    def _as_text(cls, number: object) -> str:
        return str(number)


class JudgeReply(BaseModel):
    judgements: list[Judgement]


class Failure(BaseModel):
    sentence: int
    verdict: Literal["partial", "unsupported", "contradicted"]
    problem: str = ""


# A fifth as long as a JudgeReply. Failures come first, so that nothing is passed before they were looked for.
class SortedReply(BaseModel):
    failed: list[Failure] = []
    follows: list[int] = []
    stated: list[int] = []

    @property
    def judgements(self) -> list[Judgement]:
        """The harshest last."""
        return [
            *(Judgement(sentence=number, verdict="stated") for number in self.stated),
            *(Judgement(sentence=number, verdict="follows") for number in self.follows),
            *(Judgement(**failure.model_dump()) for failure in self.failed),
        ]


@dataclass(frozen=True)
class Ruling:
    verdict: pb.Verdict.ValueType
    support: float
    problem: str
    inferred: bool
    # Among the claim's own quotes, if the model named one of them.
    quote_index: int | None


def room_for_quotes(model: ModelSession) -> int:
    """In tokens."""
    return model.room(_system(with_quotes=True), _reply_tokens(_MOST_PER_CALL))


async def judge(model: ModelSession, claims: Sequence[pb.Claim], *, with_quotes: bool) -> list[Ruling | None]:
    """A ruling on each claim; None where the model gave no verdict. `with_quotes` asks which quote decides it."""
    room = room_for_quotes(model)
    batches: list[list[pb.Claim]] = [[]]
    for claim in claims:
        grown = [*batches[-1], claim]
        if batches[-1] and (len(grown) > _MOST_PER_CALL or estimate_tokens(_prompt(grown)) > room):
            batches.append([])
        batches[-1].append(claim)
    calls = [asyncio.ensure_future(_judge_batch(model, batch, with_quotes)) for batch in batches]
    try:
        return [outcome for outcomes in await asyncio.gather(*calls) for outcome in outcomes]
    finally:
        for call in calls:
            call.cancel()


async def _judge_batch(model: ModelSession, claims: Sequence[pb.Claim], with_quotes: bool) -> list[Ruling | None]:
    ask = partial(model.ask, _system(with_quotes), _prompt(claims), max_tokens=_reply_tokens(len(claims)))
    reply = await ask(into=JudgeReply) if with_quotes else await ask(into=SortedReply)
    by_number = {judgement.sentence: judgement for judgement in reply.judgements}
    if 0 in by_number:
        # It counts from 0, so each verdict may belong to the next sentence.
        by_number = {}
    numbers = _numbered_quotes(claims)
    return [_ruling(claim, by_number[n], numbers) if n in by_number else None for n, claim in enumerate(claims, 1)]


def _system(with_quotes: bool) -> str:
    return f"{load_prompt(__package__, 'judge')} {_NAMING_THE_QUOTE if with_quotes else _SORTING}"


def _reply_tokens(claims: int) -> int:
    return 50 + _TOKENS_PER_VERDICT * claims


def _shown(quote: pb.Quote) -> tuple[str, str]:
    return " > ".join(quote.context), quote_text(quote)


def _numbered_quotes(claims: Sequence[pb.Claim]) -> dict[tuple[str, str], int]:
    distinct = dict.fromkeys(_shown(quote) for claim in claims for quote in claim.quotes)
    return {shown: number for number, shown in enumerate(distinct, 1)}


def _prompt(claims: Sequence[pb.Claim]) -> str:
    numbers = _numbered_quotes(claims)
    sentences = []
    for position, claim in enumerate(claims):
        cited = ", ".join(f"Q{numbers[shown]}" for shown in dict.fromkeys(map(_shown, claim.quotes)))
        line = f"{position + 1}. (cites {cited}) {as_data(_statement(claim))}"
        is_in_view = position > 0 and claims[position - 1].text == claim.preceding_text
        if claim.preceding_text and not is_in_view and not claim.columns:
            line += f"\n   follows on: {as_data(_ending(claim.preceding_text))}"
        sentences.append(line)
    quotes, above = [], None
    for (context, text), number in numbers.items():
        if context != above:
            quotes.append(f"# {as_data(context)}")
        quotes.append(f"Q{number}: {as_data(text)}")
        above = context
    return "<quotes>\n{}\n</quotes>\n<sentences>\n{}\n</sentences>".format("\n".join(quotes), "\n".join(sentences))


def _statement(claim: pb.Claim) -> str:
    """A row has each cell under its column's name."""
    cells = claim.text.split(" | ")
    if len(cells) != len(claim.columns):
        return claim.text
    return " | ".join(f"{name}: {cell}" if name else cell for name, cell in zip(claim.columns, cells, strict=True))


def _ending(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_ENDING else "…" + re.sub(r"^\S{0,30} ", "", line[-_LONGEST_ENDING:])


def _ruling(claim: pb.Claim, judgement: Judgement, numbers: dict[tuple[str, str], int]) -> Ruling:
    verdict, support = _VERDICTS[judgement.verdict]
    problem = "" if verdict == pb.VERDICT_SUPPORTED else judgement.problem[:300] or "The quotes do not bear it out."
    own = {str(numbers[_shown(quote)]): index for index, quote in enumerate(claim.quotes)}
    named = (own[number] for number in re.findall(r"\d+", judgement.quote) if number in own)
    return Ruling(verdict, support, problem, judgement.verdict == "follows", next(named, None))
