"""Takes a batch of claims through the rules and the judge."""

import asyncio

from citewell import v1 as pb
from citewell.llm import ModelSession, ModelUnavailable

from .judge import judge
from .rules import settle, weigh_wording


async def check_claims(request: pb.CheckClaimsRequest, model: ModelSession | None) -> pb.CheckClaimsResponse:
    claims, reply = request.claims, pb.CheckClaimsResponse()
    results = await asyncio.to_thread(lambda: [settle(claim, request.question) for claim in claims])
    unsettled = [index for index, result in enumerate(results) if result is None]
    if model and unsettled:
        try:
            for index, result in zip(unsettled, await judge(model, [claims[i] for i in unsettled]), strict=True):
                results[index] = result
        except ModelUnavailable as failure:
            reply.warnings.append(failure.warning("checking"))
    reply.results.extend(result or weigh_wording(claim) for claim, result in zip(claims, results, strict=True))
    return reply
