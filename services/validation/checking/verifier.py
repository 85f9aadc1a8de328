"""Takes statements through the local check, and the judge if there is one, on evidence that nobody has cut."""

import asyncio
from collections.abc import Sequence

from citewell import v1 as pb
from citewell._server import limits
from citewell._server.llm import ModelSession, ModelUnavailable, estimate_tokens
from citewell.errors import InvalidArgument

from .assessment import UNVERIFIABLE_SUPPORT, assess, invented
from .case import Case
from .entailment import Entailment
from .evidence import Excerpt, as_text, cut
from .judge import Ruling, judge, room_for_quotes
from .outcomes import Assessment

# In characters. Words cannot pick the sentences of another language, so the judge then reads far more.
_JUDGED_WINDOW, _TRANSLATED_WINDOW = 2500, 16_000
_MOST_OTHER_QUOTES = 4


async def verify_statements(
    request: pb.VerifyStatementsRequest, model: ModelSession | None, entailment: Entailment
) -> pb.VerifyStatementsResponse:
    _check(request)
    reply = pb.VerifyStatementsResponse()
    spans = await asyncio.to_thread(lambda: [cut(span, index) for index, span in enumerate(request.evidence)])
    cases = [await asyncio.to_thread(_case, statement, spans) for statement in request.statements]
    found = [case.settled() for case in cases]
    unsettled = [index for index, assessment in enumerate(found) if assessment is None]
    if model and unsettled:
        try:
            judged = await _judged(model, [(request.statements[i], cases[i]) for i in unsettled])
            for index, assessment in zip(unsettled, judged, strict=True):
                found[index] = assessment
        except ModelUnavailable as failure:
            reply.warnings.append(failure.warning("checking"))
    for case, assessment in zip(cases, found, strict=True):
        # A thread for each, so that a call which is cancelled stops at the next statement.
        reply.verifications.append(_as_message(assessment or await asyncio.to_thread(assess, case, entailment), case))
    reply.warnings.extend(entailment.warnings(tell_absence=model is None))
    return reply


def _check(request: pb.VerifyStatementsRequest) -> None:
    limits.check_size(len(request.statements), limits.MOST_CLAIMS, "There are {} statements", "statements")
    length = sum(len(span.text) for span in request.evidence)
    limits.check_size(length, limits.LONGEST_EVIDENCE, "The evidence has {} characters", "evidence")
    for statement in request.statements:
        limits.check_size(len(statement.text), limits.LONGEST_STATEMENT, "A statement has {} characters", "statements")
        if not all(0 <= index < len(request.evidence) for index in statement.evidence_indexes):
            raise InvalidArgument("A statement names evidence that the request does not have.", field="statements")


def _case(statement: pb.Statement, spans: Sequence[Sequence[Excerpt]]) -> Case:
    return Case(statement.text, [each for index in dict.fromkeys(statement.evidence_indexes) for each in spans[index]])


async def _judged(model: ModelSession, cases: Sequence[tuple[pb.Statement, Case]]) -> list[Assessment | None]:
    room = room_for_quotes(model)
    windows = await asyncio.to_thread(lambda: [_window(case, room) for _, case in cases])
    claims = [
        pb.Claim(text=case.text, quotes=[each.quote() for each in window], preceding_text=statement.preceding_text)
        for (statement, case), window in zip(cases, windows, strict=True)
    ]
    rulings = await judge(model, claims, with_quotes=True)
    return [
        _as_ruled(case, window, ruling) if ruling else None
        for (_, case), window, ruling in zip(cases, windows, rulings, strict=True)
    ]


def _window(case: Case, room: int) -> list[Excerpt]:
    window = case.shortlist.window(_TRANSLATED_WINDOW if case.meets_other_language else _JUDGED_WINDOW)
    # Each quote's number is written twice.
    while len(window) > 1 and estimate_tokens(case.text + as_text(window)) + 8 * len(window) > 0.9 * room:
        del window[len(window) * 3 // 4 :]
    return sorted(window, key=lambda excerpt: excerpt.place)


def _as_ruled(case: Case, window: Sequence[Excerpt], ruling: Ruling) -> Assessment:
    verdict, support, reason = ruling.verdict, ruling.support, ruling.problem
    if verdict == pb.VERDICT_SUPPORTED and (objection := invented(case)):
        verdict, support, reason = pb.VERDICT_PARTIAL, support / 3, objection
    elif verdict == pb.VERDICT_SUPPORTED:
        reason = "It follows from the evidence." if ruling.inferred else "The evidence says so."
    elif verdict == pb.VERDICT_UNSUPPORTED and case.meets_other_language and len(window) < len(case.shortlist.excerpts):
        verdict, support = pb.VERDICT_UNVERIFIABLE, UNVERIFIABLE_SUPPORT
        reason = "The evidence is in another language and too long to read whole; the part read does not say it."
    deciding = case.nearest if ruling.quote_index is None else window[ruling.quote_index]
    return Assessment(verdict, support, pb.CHECK_METHOD_MODEL, reason, deciding)


def _as_message(found: Assessment, case: Case) -> pb.Verification:
    others = [] if found.method == pb.CHECK_METHOD_VERBATIM else case.shortlist.contributing()
    others = [excerpt for excerpt in others if excerpt is not found.excerpt][:_MOST_OTHER_QUOTES]
    return pb.Verification(
        verdict=found.verdict,
        support=round(found.support, 5),
        method=found.method,
        reason=found.reason,
        quote=found.excerpt.quote() if found.excerpt else None,
        other_quotes=[excerpt.quote() for excerpt in sorted(others, key=lambda excerpt: excerpt.place)],
    )
