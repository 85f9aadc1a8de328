"""Takes a batch of claims through the rules and the judge."""

import asyncio

from citewell import v1 as pb
from citewell.llm import ModelSession, ModelUnavailable

from .assessment import assess
from .case import Case
from .entailment import Entailment
from .evidence import cut
from .judge import Ruling, judge
from .rules import result, settle

# A report can fall back on the quote itself, so there the local check errs towards no.
_LEAST_SUPPORT = {pb.CHECK_METHOD_ENTAILMENT: 0.8, pb.CHECK_METHOD_RULES: 0.7}


async def check_claims(
    request: pb.CheckClaimsRequest, model: ModelSession | None, entailment: Entailment
) -> pb.CheckClaimsResponse:
    claims, reply = request.claims, pb.CheckClaimsResponse()
    results = await asyncio.to_thread(lambda: [settle(claim, request.question) for claim in claims])
    unsettled = [index for index, result in enumerate(results) if result is None]
    if model and unsettled:
        try:
            rulings = await judge(model, [claims[index] for index in unsettled], with_quotes=False)
            for index, ruling in zip(unsettled, rulings, strict=True):
                results[index] = _as_ruled(claims[index], ruling) if ruling else None
        except ModelUnavailable as failure:
            reply.warnings.append(failure.warning("checking"))
    for claim, outcome in zip(claims, results, strict=True):
        reply.results.append(outcome or await asyncio.to_thread(_assessed, claim, entailment))
    reply.warnings.extend(entailment.warnings(tell_absence=False))
    return reply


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
