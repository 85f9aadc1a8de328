"""The way from a refinement to its version. Reporting says what work the edit needs, and applies it when it is done."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._server.limits import MOST_CLAIMS, resolve_limits
from citewell._server.usage import sum_counts

from ..runtime.context import RunContext, gather
from ..runtime.events import succeeded, told, warned
from ..runtime.redaction import Redactor
from ..runtime.redaction.guard import newly_quoted
from ..runtime.store.entries import Entry
from ..runtime.store.transactions import VersionTaken
from . import events
from .claims import verify_by_search
from .evidence import without_fingerprints
from .investigate import investigate
from .nodes import new_node
from .table import extend_table
from .topics import research_question
from .write import check_drafts, write_section


async def refine(context: RunContext) -> None:
    """Takes a refinement to its FINISHED event."""
    run, wish = context.run, context.run.refinement
    edit = pb.Edit(refinement=wish, question=run.restated_question or run.request.question)
    edit.base.CopyFrom(await _version(context, wish.version))
    needs = await _read(context, edit)
    if wish.action == pb.REFINE_ACTION_EXTEND_TABLE:
        await extend_table(context, edit)
    elif needs.queries:
        edit.research.CopyFrom(await _read_on(context, edit, needs))
    elif wish.action in (pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH, pb.REFINE_ACTION_NEW_TASK):
        edit.research.CopyFrom(await research_question(context, _request(context, edit, needs.question)))
    if edit.HasField("research"):
        needs = await _read(context, edit)
    if needs.claims:
        await (_verify if wish.action == pb.REFINE_ACTION_VERIFY else _check_own_words)(context, edit, needs.claims)
    if needs.revisions or needs.HasField("layout"):
        await _write(context, edit, needs)
    while True:
        with suppress(VersionTaken):
            return await _save(context, edit)


async def _version(context: RunContext, version: int = 0) -> pb.Report:
    """As a caller would see it: without what has been deleted since."""
    store, run_id = context.store, context.run.refinement.run_id
    report = await context.retrying(lambda: store.report(run_id, version))
    return await context.retrying(lambda: Redactor(store, context.services).report(run_id, report))


async def _read(context: RunContext, edit: pb.Edit) -> pb.ReadEditResponse:
    return await context.call(pb.STAGE_REPORTING, context.services.reporting.ReadEdit, pb.ReadEditRequest(edit=edit))


def _request(context: RunContext, edit: pb.Edit, question: str) -> pb.RunRequest:
    """As much research as a quick run does, held to the run's own tier."""
    first, scope = context.run.request, edit.refinement.scope
    # A follow-up may have been reworded from a private answer.
    is_guarded = first.follow_up and scope.web and not scope.share_private_queries
    request = pb.RunRequest(
        question=question or (first.question if is_guarded else edit.question),
        depth=pb.DEPTH_QUICK,
        limits=resolve_limits(pb.DEPTH_QUICK, pb.Limits(minimum_tier=first.limits.minimum_tier)),
        scope=scope,
        language=edit.base.language,
        instructions=first.instructions,
        mode=pb.MODE_REPORT,
    )
    request.limits.target_words = first.limits.target_words
    return request


async def _read_on(context: RunContext, edit: pb.Edit, needs: pb.ReadEditResponse) -> pb.ArrangeReportRequest:
    """One round in the report's own sources. Its scope is empty, so nothing else is searched."""
    question = pb.SubQuestion(id="more", question=needs.question)
    plan = pb.Plan(question=needs.question, language=edit.base.language, sub_questions=[question])
    leads = [pb.Lead(query=query) for query in needs.queries]
    node = new_node(_request(context, edit, needs.question), plan, question, leads=leads)
    node.ClearField("scope")
    node.private, node.limits.max_rounds = True, 1
    found = await context.child(investigate, question.id, node)
    return pb.ArrangeReportRequest(findings=found.findings, sources=found.sources, assessment=found.assessment)


async def _write(context: RunContext, edit: pb.Edit, needs: pb.ReadEditResponse) -> None:
    context.emit(Entry([events.progress(pb.STAGE_REPORTING)]))
    if needs.HasField("layout"):
        needs.layout.report_format = context.run.request.report_format
        work = partial(write_section, context, edit.research, needs.layout, needs.layout.sections[-1])
        written = await context.step("write", pb.STAGE_REPORTING, work)
        edit.revisions.add(sentences=written.sentences, method=written.method)
    steps = [
        context.step(f"revise/{number}", pb.STAGE_REPORTING, partial(_revise, context, edit, request))
        for number, request in enumerate(needs.revisions)
    ]
    edit.revisions.extend(await gather(*steps))


async def _revise(context: RunContext, edit: pb.Edit, request: pb.ReviseDraftsRequest) -> pb.Revision:
    def identity(draft: pb.Draft) -> object:
        return draft.text, frozenset(map(place, draft.quotes))

    request.options.CopyFrom(context.options)
    reply = await context.call(pb.STAGE_REPORTING, context.services.reporting.ReviseDrafts, request)
    # A sentence that comes back as it was keeps its check.
    checks, selected = {s.text: s.check for s in edit.base.sentences}, set(map(identity, request.selection))
    drafts = [
        pb.CheckedDraft(draft=draft, check=checks[draft.text] if identity(draft) in selected else None)
        for draft in reply.drafts or reply.additions
    ]
    before = request.selection if reply.additions else [pb.Draft(text=request.preceding_text)]
    layout = pb.ReportLayout(question=request.question, language=request.language)
    sources = [*edit.base.sources, *edit.research.sources]
    written = await check_drafts(context, layout, request.heading, drafts, before=before, sources=sources)
    return pb.Revision(
        sentences=written.sentences,
        added=not reply.drafts,
        method=reply.method,
        usage=sum_counts([reply.usage, written.usage]),
        warnings=[*reply.warnings, *written.warnings],
    )


async def _verify(context: RunContext, edit: pb.Edit, claims: Sequence[pb.Claim]) -> None:
    tier = context.run.request.limits.minimum_tier
    found = await verify_by_search(
        context, claims, edit.refinement.scope, own_sources=edit.base.sources, minimum_tier=tier
    )
    edit.results.extend(found.results)
    edit.research.sources.extend(without_fingerprints(found.sources))


async def _check_own_words(context: RunContext, edit: pb.Edit, claims: Sequence[pb.Claim]) -> None:
    """First against the quotes of the sentences that they replace, then against all of the report's sources."""
    edit.results.extend(await _check(context, edit, "check", claims))
    passing = (pb.VERDICT_SUPPORTED, pb.VERDICT_NO_CLAIM)
    failed = [index for index, result in enumerate(edit.results) if result.check.verdict not in passing]
    if failed and (held := [source.id for source in edit.base.sources if not source.deleted]):
        tier = context.run.request.limits.minimum_tier
        again = [claims[index] for index in failed]
        found = await verify_by_search(context, again, pb.Scope(), source_ids=held, minimum_tier=tier)
        for index, result in zip(failed, found.results, strict=True):
            if result.check.verdict in (pb.VERDICT_SUPPORTED, pb.VERDICT_CONTRADICTED):
                edit.results[index].CopyFrom(result)


async def _check(context: RunContext, edit: pb.Edit, name: str, claims: Sequence[pb.Claim]) -> list[pb.ClaimResult]:
    context.emit(Entry([events.progress(pb.STAGE_VALIDATION)]))
    method, results = context.services.validation.CheckClaims, list[pb.ClaimResult]()
    for first in range(0, len(claims), MOST_CLAIMS):
        request = pb.CheckClaimsRequest(options=context.options, question=edit.question, sources=edit.base.sources)
        request.claims.extend(claims[first : first + MOST_CLAIMS])
        results += (await context.ask(f"{name}/{first}", pb.STAGE_VALIDATION, method, request)).results
    return results


async def _save(context: RunContext, edit: pb.Edit) -> None:
    """The text is streamed with its version, for until then another edit could take its numbers or its place."""
    if (latest := await _version(context)).version != edit.base.version:
        edit.latest.CopyFrom(latest)
    while True:
        del edit.run_warnings[:]
        edit.run_warnings.extend(await context.warnings())
        request = pb.ApplyEditRequest(edit=edit)
        applied = await context.call(pb.STAGE_REPORTING, context.services.reporting.ApplyEdit, request)
        if not applied.claims:
            break
        edit.rechecked.extend(await _check(context, edit, "recheck", applied.claims))
    thoughts = [told(pb.EVENT_KIND_THINK, text, thought=pb.Thought(round=1)) for text in applied.outcomes]
    key, end = succeeded(applied.report)
    ending = [
        *((f"verified/{number}", thought) for number, thought in enumerate(thoughts)),
        *warned(applied.warnings),
        *(events.answer(number, piece.text, piece.part) for number, piece in enumerate(applied.pieces)),
        (key, told(end.kind, f"Saved as version {applied.report.version}. {applied.summary}", finished=end.finished)),
    ]
    entry = Entry(ending, reports=[applied.report])
    await context.commit(entry, newly_quoted(entry, edit.base, latest))
