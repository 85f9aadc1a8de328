"""Takes a batch of claims through the rules and the judge."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import pairwise

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._server.llm import ModelSession, ModelUnavailable

from .assessment import assess
from .case import Case
from .entailment import Entailment
from .evidence import cut
from .judge import Ruling, judge
from .rules import result, settle, under_quoted_header

# A report can fall back on the quote itself, so there the local check errs towards no.
_LEAST_SUPPORT = {pb.CHECK_METHOD_ENTAILMENT: 0.8, pb.CHECK_METHOD_RULES: 0.7}
# A space, or a blank line.
_LONGEST_GAP = 2


async def check_claims(
    request: pb.CheckClaimsRequest, model: ModelSession | None, entailment: Entailment
) -> pb.CheckClaimsResponse:
    claims, reply = request.claims, pb.CheckClaimsResponse()
    results = await asyncio.to_thread(lambda: [settle(claim, request.question) for claim in claims])
    unsettled = [index for index, outcome in enumerate(results) if _needs_a_judge(claims[index], outcome)]
    if model and unsettled:
        try:
            rulings = await judge(model, list(_in_runs([claims[index] for index in unsettled])), with_quotes=False)
            for index, ruling in zip(unsettled, rulings, strict=True):
                results[index] = _as_ruled(claims[index], ruling) if ruling else None
        except ModelUnavailable as failure:
            reply.warnings.append(failure.warning("checking"))
    for claim, outcome in zip(claims, results, strict=True):
        if claim.antecedent_changed and _needs_a_judge(claim, outcome):
            outcome = result(claim, pb.VERDICT_UNVERIFIABLE, pb.CHECK_METHOD_RULES, 0, "What it refers to has changed.")
        reply.results.append(outcome or await asyncio.to_thread(_assessed, claim, entailment))
    reply.warnings.extend(entailment.warnings(tell_absence=False))
    return reply


def _needs_a_judge(claim: pb.Claim, outcome: pb.ClaimResult | None) -> bool:
    """A source's own words say something else under another header, or after another sentence."""
    is_out_of_place = claim.antecedent_changed or not under_quoted_header(claim)
    return outcome is None or (outcome.check.method == pb.CHECK_METHOD_VERBATIM and is_out_of_place)


def _in_runs(claims: Sequence[pb.Claim]) -> Iterator[pb.Claim]:
    """With sentences that follow each other in their source joined, as a judge would read them.

    Only those that the same claims cite are joined, or the judge would be shown some twice.
    """
    citing: dict[tuple[str, int, int], set[int]] = {}
    for index, claim in enumerate(claims):
        for quote in claim.quotes:
            citing.setdefault(place(quote), set()).add(index)
    for claim in claims:
        joined = pb.Claim(text=claim.text, preceding_text=claim.preceding_text, columns=claim.columns)
        for before, quote in pairwise([pb.Quote(), *claim.quotes]):
            if _runs_on(before, quote) and citing[place(before)] == citing[place(quote)]:
                joined.quotes[-1].text += f" {quote.text}"
                joined.quotes[-1].end = quote.end
            else:
                joined.quotes.append(quote)
        yield joined


def _runs_on(before: pb.Quote, quote: pb.Quote) -> bool:
    is_prose = before.kind == quote.kind == pb.BLOCK_KIND_PARAGRAPH
    return is_prose and before.source_id == quote.source_id and 0 <= quote.start - before.end <= _LONGEST_GAP


def _assessed(claim: pb.Claim, entailment: Entailment) -> pb.ClaimResult:
    case = Case(claim.text, [excerpt for index, quote in enumerate(claim.quotes) for excerpt in cut(quote, index)])
    found = case.settled() or assess(case, entailment, grounded=True)
    if found.verdict != pb.VERDICT_SUPPORTED:
        return result(claim, found.verdict, found.method, found.support, found.reason)
    if found.support < _LEAST_SUPPORT.get(found.method, 0):
        return result(claim, pb.VERDICT_PARTIAL, found.method, found.support / 2, "It says more than the quotes.")
    return result(claim, found.verdict, found.method, found.support)


def _as_ruled(claim: pb.Claim, ruling: Ruling) -> pb.ClaimResult:
    outcome = result(claim, ruling.verdict, pb.CHECK_METHOD_MODEL, ruling.support, ruling.problem)
    outcome.inferred = outcome.inferred or ruling.inferred
    return outcome
