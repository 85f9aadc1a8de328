"""Holds selected sentences against a fresh search. A sentence's own sources have no say: they were checked before."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from citewell import v1 as pb
from citewell._reports.evidence import citation_of, copy_group
from citewell._server.privacy import is_private
from citewell._text.phrases import Phrases

from ..research.search import search_step
from ..researching.found import Found, for_readers
from ..runtime.store.entries import Entry
from ..statements import PASSAGES_PER_STATEMENT, STATEMENTS_PER_SEARCH, Evidence, pages_for, query_for
from .disputes import add_dispute
from .events import verified
from .job import Job
from .parts import Edit, Line, Part, lines_in, place_of
from .selecting import selected
from .weighing import weighed

_OUTCOMES = {pb.VERDICT_SUPPORTED: "confirmed", pb.VERDICT_CONTRADICTED: "disputed"}
_NEITHER = "not settled by other sources"


async def verify(job: Job) -> Edit:
    context, lines = job.context, selected(job.base, job.wish)
    every = lines_in(job.parts)
    before = {line.key: above.sentence.text for above, line in pairwise(every)}
    statements = [pb.Statement(text=line.sentence.text, preceding_text=before.get(line.key, "")) for line in lines]
    found = await _search(job, lines, statements)
    job.begin(pb.STAGE_VALIDATION)
    grading = pb.GradeSourcesRequest(
        options=job.options,
        sources=found.sources.values(),
        minimum_tier=job.run.request.limits.minimum_tier,
        own_sources_only=not job.wish.scope.web,
    )
    grades: pb.GradeSourcesResponse = await context.ask(
        "grade", pb.STAGE_VALIDATION, context.services.validation.GradeSources, grading
    )
    request = _with_evidence(job, lines, statements, found, {source.id: source for source in grades.admitted})
    reply: pb.VerifyStatementsResponse = await context.ask(
        "verify", pb.STAGE_VALIDATION, context.services.validation.VerifyStatements, request
    )
    verdicts = [
        (line, weighed(line.sentence.text, each)) for line, each in zip(lines, reply.verifications, strict=True)
    ]
    outcomes = [_OUTCOMES.get(verification.verdict, _NEITHER) for _, verification in verdicts]
    context.emit(Entry(list(map(verified, (line.sentence for line in lines), outcomes))))
    counts = Counter(outcomes)
    return Edit(
        _marked(job, verdicts),
        rests_on=[line.key for line in lines],
        sources=[for_readers(source) for source in grades.admitted],
        summary=f"Sentences: {', '.join(f'{count} {outcome}' for outcome, count in counts.most_common())}.",
    )


async def _search(job: Job, lines: Sequence[Line], statements: Sequence[pb.Statement]) -> Found:
    job.begin(pb.STAGE_SEARCH)
    scope, found = job.wish.scope, Found()
    private = {source.id for source in job.base.sources if is_private(source)}
    public = {line.sentence.text for line in lines_in(job.parts) if line.citations}
    public -= {
        line.sentence.text for line in lines_in(job.parts) if any(c.source_id in private for c in line.citations)
    }
    for first in range(0, len(lines), STATEMENTS_PER_SEARCH):
        batch = statements[first : first + STATEMENTS_PER_SEARCH]
        request = pb.SearchRequest(
            options=job.options,
            scope=scope,
            max_passages=4 * PASSAGES_PER_STATEMENT,
            max_pages=pages_for(len(batch)),
        )
        for statement in batch:
            # Where the report has private sources, a sentence that cites nothing may come from them too.
            secret = bool(private) and statement.text not in public
            if private and not secret and statement.preceding_text not in public:
                statement.ClearField("preceding_text")
            (request.private_queries if secret else request.queries).add(query=query_for(statement), priority=1)
        found.add(await search_step(job.context, f"search/{first}", 1, request, may_fail=False))
    return found


def _with_evidence(
    job: Job, lines: Sequence[Line], statements: Sequence[pb.Statement], found: Found, admitted: dict[str, pb.Source]
) -> pb.VerifyStatementsRequest:
    request = pb.VerifyStatementsRequest(options=job.options, statements=statements)
    hits = {result.query.query: result.hits for result in found.results}
    listed = {source.id: source for source in job.base.sources}
    evidence = Evidence(request)
    for line, statement in zip(lines, request.statements, strict=True):
        own = {copy_group(admitted.get(each.source_id) or listed[each.source_id]) for each in line.citations}
        passages = (found.passages[hit.passage_id] for hit in hits.get(query_for(statement), ()))
        others = {id_: source for id_, source in admitted.items() if copy_group(source) not in own}
        evidence.offer(statement, passages, others)
    return request


def _marked(job: Job, verdicts: Sequence[tuple[Line, pb.Verification]]) -> list[Part]:
    parts, say = list(job.parts), Phrases(job.base.language)
    position = {part.key: index for index, part in enumerate(parts)}
    for old, verification in reversed(verdicts):
        parts[position[old.key]] = _judged(old, verification)
        if verification.verdict == pb.VERDICT_CONTRADICTED and verification.HasField("quote"):
            add_dispute(parts, position[old.key], old.sentence.text, [verification.quote], say)
    return parts


def _judged(old: Line, verification: pb.Verification) -> Line:
    line = old.edited()
    line.sentence.verification.CopyFrom(verification)
    if not old.citations and verification.verdict in _OUTCOMES:
        check = pb.Check(verdict=verification.verdict, method=verification.method, support=verification.support)
        line.sentence.check.CopyFrom(check)
    if verification.verdict == pb.VERDICT_SUPPORTED:
        quotes = (verification.quote, *verification.other_quotes)
        citations = {place_of(each): each for each in (*old.citations, *map(citation_of, quotes))}
        return replace(line, citations=list(citations.values()))
    return replace(line, shown=old.shown) if line.sentence.check == old.sentence.check else line
