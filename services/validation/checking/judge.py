"""Has a language model judge the paraphrases that code cannot settle."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from citewell import v1 as pb
from citewell.llm import ModelSession, as_data, estimate_tokens, load_prompt
from citewell.text.markup import quote_text

from .rules import result

_VERDICTS = {
    "stated": (pb.VERDICT_SUPPORTED, 0.95),
    "follows": (pb.VERDICT_SUPPORTED, 0.8),
    "partial": (pb.VERDICT_PARTIAL, 0.5),
    "unsupported": (pb.VERDICT_UNSUPPORTED, 0.1),
    "contradicted": (pb.VERDICT_CONTRADICTED, 0.0),
}
_MOST_PER_CALL = 20
_TOKENS_PER_VERDICT = 60


class Judgement(BaseModel):
    sentence: int
    verdict: Literal["stated", "follows", "partial", "unsupported", "contradicted"]
    problem: str = ""


class JudgeReply(BaseModel):
    judgements: list[Judgement]


async def judge(model: ModelSession, claims: Sequence[pb.Claim]) -> list[pb.ClaimResult | None]:
    """A result for each claim; None where the model gave no verdict."""
    system = load_prompt(__package__, "judge")
    room = model.room(system, _reply_tokens(_MOST_PER_CALL))
    batches: list[list[pb.Claim]] = [[]]
    for claim in claims:
        grown = [*batches[-1], claim]
        if batches[-1] and (len(grown) > _MOST_PER_CALL or estimate_tokens(_prompt(grown)) > room):
            batches.append([])
        batches[-1].append(claim)
    calls = [asyncio.ensure_future(_judge_batch(model, system, batch)) for batch in batches]
    try:
        return [outcome for outcomes in await asyncio.gather(*calls) for outcome in outcomes]
    finally:
        for call in calls:
            call.cancel()


async def _judge_batch(model: ModelSession, system: str, claims: Sequence[pb.Claim]) -> list[pb.ClaimResult | None]:
    reply = await model.ask(system, _prompt(claims), into=JudgeReply, max_tokens=_reply_tokens(len(claims)))
    by_number = {judgement.sentence: judgement for judgement in reply.judgements}
    return [_to_result(claim, by_number[n]) if n in by_number else None for n, claim in enumerate(claims, 1)]


def _reply_tokens(claims: int) -> int:
    return 50 + _TOKENS_PER_VERDICT * claims


def _prompt(claims: Sequence[pb.Claim]) -> str:
    numbers: dict[tuple[str, str], int] = {}
    sentences = []
    for position, claim in enumerate(claims):
        keys = [(" > ".join(quote.context), quote_text(quote)) for quote in claim.quotes]
        cited = ", ".join(f"Q{numbers.setdefault(key, len(numbers) + 1)}" for key in dict.fromkeys(keys))
        line = f"{position + 1}. (cites {cited}) {as_data(claim.text)}"
        if claim.preceding_text and (position == 0 or claims[position - 1].text != claim.preceding_text):
            line += f"\n   follows on: {as_data(' '.join(claim.preceding_text.split())[-200:])}"
        sentences.append(line)
    quotes, above = [], None
    for (context, text), number in numbers.items():
        if context != above:
            quotes.append(f"# {as_data(context)}")
        quotes.append(f"Q{number}: {as_data(text)}")
        above = context
    return "<quotes>\n{}\n</quotes>\n<sentences>\n{}\n</sentences>".format("\n".join(quotes), "\n".join(sentences))


def _to_result(claim: pb.Claim, judgement: Judgement) -> pb.ClaimResult:
    verdict, support = _VERDICTS[judgement.verdict]
    objection = "" if verdict == pb.VERDICT_SUPPORTED else judgement.problem[:300] or "The quotes do not bear it out."
    outcome = result(claim, verdict, pb.CHECK_METHOD_MODEL, support, objection)
    outcome.inferred = outcome.inferred or judgement.verdict == "follows"
    return outcome
