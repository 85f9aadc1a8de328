"""Verify: splits a text into sentences, gathers their evidence, and has the validation service weigh it."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from citewell import v1 as pb
from citewell._server import limits
from citewell._server.usage import Meter
from citewell._text.free_text import free_sentence_spans
from citewell.errors import InvalidArgument

from ..runtime.budget import Ledger
from ..runtime.services import Services, ask_now
from ..statements import PASSAGES_PER_STATEMENT, STATEMENTS_PER_SEARCH, Evidence, pages_for, query_for
from .profiles import check_profile
from .requests import check_scope

LONGEST_TEXT = 50_000
MOST_EVIDENCE_TEXTS = 1000
_HEADING = re.compile(r"^ {0,3}#{1,6} +", re.MULTILINE)


@dataclass
class _Gathered:
    request: pb.VerifyStatementsRequest
    sources: dict[str, pb.Source] = field(default_factory=dict)
    costs: list[pb.Usage] = field(default_factory=list)
    warnings: list[pb.Warning] = field(default_factory=list)


async def verify(services: Services, request: pb.VerifyRequest) -> pb.VerifyResponse:
    meter = Meter()
    _check(request)
    await check_profile(services, request.model_profile)
    with Ledger(pb.ResearchRun(), services.settings).undivided():
        return await _verify(services, request, meter)


async def _verify(services: Services, request: pb.VerifyRequest, meter: Meter) -> pb.VerifyResponse:
    sentences = await asyncio.to_thread(_sentences, request.text)
    texts = [sentence.text for sentence in sentences]
    statements = [
        pb.Statement(text=text, preceding_text=before) for before, text in zip(["", *texts], texts, strict=False)
    ]
    options = pb.CallOptions(model_profile=request.model_profile)
    gathered = _Gathered(pb.VerifyStatementsRequest(options=options, statements=statements))
    if request.evidence:
        _take_given(request.evidence, gathered.request)
    else:
        await _search(services, request.scope, gathered)
    reply: pb.VerifyStatementsResponse = await ask_now(
        services.validation.VerifyStatements, gathered.request, "validation", services.settings.step_timeout_s
    )
    for sentence, verification in zip(sentences, reply.verifications, strict=True):
        sentence.verification.CopyFrom(verification)
    quoted = dict.fromkeys(q.source_id for each in reply.verifications for q in (each.quote, *each.other_quotes))
    return pb.VerifyResponse(
        whole=_whole(reply.verifications),
        sentences=sentences,
        sources=[gathered.sources[id_] for id_ in quoted if id_ in gathered.sources],
        usage=meter.usage(*gathered.costs, reply.usage),
        warnings={warning.message: warning for warning in (*gathered.warnings, *reply.warnings)}.values(),
    )


def _check(request: pb.VerifyRequest) -> None:
    limits.check_size(len(request.text), LONGEST_TEXT, "The text has {} characters", "text")
    limits.check_size(len(request.evidence), MOST_EVIDENCE_TEXTS, "There are {} texts of evidence", "evidence")
    length = sum(map(len, request.evidence))
    limits.check_size(length, limits.LONGEST_EVIDENCE, "The evidence has {} characters", "evidence")
    # An empty list must not send a private text to the web.
    if bool(request.evidence) == request.HasField("scope"):
        raise InvalidArgument("Give either evidence or a scope to search.", field="evidence")
    check_scope(request)


def _sentences(text: str) -> list[pb.VerifiedSentence]:
    spans = free_sentence_spans(text)
    headings = {heading.end() for heading in _HEADING.finditer(text)}
    spans = [(a, b) for a, b in spans if a not in headings or re.search(r"\d", text[a:b])] or spans
    if not spans:
        raise InvalidArgument("The text has no words.", field="text")
    limits.check_size(len(spans), limits.MOST_CLAIMS, "The text has {} sentences", "text")
    longest = max(end - start for start, end in spans)
    limits.check_size(longest, limits.LONGEST_STATEMENT, "A sentence has {} characters", "text")
    return [pb.VerifiedSentence(text=text[start:end], start=start, end=end) for start, end in spans]


def _take_given(texts: Sequence[str], request: pb.VerifyStatementsRequest) -> None:
    for number, text in enumerate(texts, 1):
        request.evidence.add(source_id=f"evidence-{number}", text=text, end=len(text))
    for statement in request.statements:
        statement.evidence_indexes.extend(range(len(texts)))


async def _search(services: Services, scope: pb.Scope, gathered: _Gathered) -> None:
    request = gathered.request
    checked: pb.CheckScopeResponse = await ask_now(
        services.search.CheckScope, pb.CheckScopeRequest(scope=scope), "search"
    )
    gathered.warnings += checked.warnings
    evidence = Evidence(request)
    for first in range(0, len(request.statements), STATEMENTS_PER_SEARCH):
        statements = request.statements[first : first + STATEMENTS_PER_SEARCH]
        found = await _find(services, statements, checked.scope, gathered)
        passages = {passage.id: passage for passage in found.passages}
        for statement, result in zip(statements, found.results, strict=True):
            evidence.offer(statement, (passages[hit.passage_id] for hit in result.hits), gathered.sources)


async def _find(
    services: Services, statements: Sequence[pb.Statement], scope: pb.Scope, gathered: _Gathered
) -> pb.SearchResponse:
    """Searches for each statement, and notes the sources that are good enough to count."""
    options = gathered.request.options
    search = pb.SearchRequest(
        options=options,
        queries=[pb.Query(query=query_for(statement), priority=1) for statement in statements],
        scope=scope,
        max_passages=2 * PASSAGES_PER_STATEMENT,
        max_pages=pages_for(len(statements)),
    )
    found: pb.SearchResponse = await ask_now(services.search.Search, search, "search", services.settings.step_timeout_s)
    grading = pb.GradeSourcesRequest(options=options, sources=found.sources, own_sources_only=not scope.web)
    graded: pb.GradeSourcesResponse = await ask_now(services.validation.GradeSources, grading, "validation")
    gathered.sources |= {source.id: source for source in graded.admitted}
    gathered.costs.append(found.usage)
    gathered.warnings += found.warnings
    for source in graded.rejected:
        message = f"{source.uri} was left out, as a source that is retracted or in tier 4."
        gathered.warnings.append(pb.Warning(reason="SOURCE_REJECTED", message=message, subject=source.uri))
    return found


def _whole(parts: Sequence[pb.Verification]) -> pb.Verification:
    order = (pb.VERDICT_CONTRADICTED, pb.VERDICT_UNSUPPORTED, pb.VERDICT_PARTIAL, pb.VERDICT_UNVERIFIABLE)
    failed = [part for verdict in order for part in parts if part.verdict == verdict]
    deciding = failed[0] if failed else min(parts, key=lambda part: part.support)
    whole = pb.Verification()
    whole.MergeFrom(deciding)
    whole.support = min(part.support for part in parts)
    if len(parts) == 1:
        return whole
    borne_out = any(part.verdict in (pb.VERDICT_SUPPORTED, pb.VERDICT_PARTIAL) for part in parts)
    if failed and borne_out and whole.verdict != pb.VERDICT_CONTRADICTED:
        whole.verdict = pb.VERDICT_PARTIAL
    whole.reason = f"{len(parts) - len(failed)} of {len(parts)} sentences are supported."
    if failed:
        whole.reason += f" Sentence {list(parts).index(deciding) + 1}: {deciding.reason}"
    return whole
