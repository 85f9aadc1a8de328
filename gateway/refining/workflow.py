"""The way from a refinement to its version. Changing the order of the steps needs a new workflow name in durable.py."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from citewell import v1 as pb
from citewell._server.rpc.interceptor import public_error
from citewell._text.phrases import Phrases

from ..runtime import events
from ..runtime.context import RunContext
from ..runtime.redaction.guard import newly_quoted
from ..runtime.store.entries import Entry
from ..runtime.store.store import Store
from ..runtime.store.transactions import Superseded, VersionTaken
from ..writing.cut_short import cut_short_note
from ..writing.outage import outage_limit
from .antecedents import with_antecedents_checked
from .caveats import with_true_limits
from .events import refined
from .extending import add_section, supplement
from .job import Job
from .limit_notes import with_limit
from .merging import Clash, rebased, require_open, without_repeats
from .parts import Edit, parts_of
from .revising import revise
from .splicing import next_version
from .syncing import sync
from .verifying import verify


async def refine(run: pb.ResearchRun, context: RunContext, store: Store) -> None:
    """Takes a refinement to its FINISHED event."""
    wish = run.refinement
    try:
        job = Job(run, context, store, await context.retrying(lambda: store.report(wish.run_id, wish.version)))
        edit = await with_antecedents_checked(job, await _ACTIONS[wish.action](job))
        # Its steps' usage is stored by now.
        await context.commit(Entry([]))
        by_model = (await context.retrying(lambda: store.run(run.id))).usage.total.model_calls > 0
        by_model &= not context.model_unavailable
        while True:
            with suppress(VersionTaken):
                latest = await context.retrying(lambda: store.report(wish.run_id))
                ending = await asyncio.to_thread(_ending, job, edit, latest, by_model=by_model)
                return await context.commit(ending, newly_quoted(ending, job.base, latest))
    except Superseded:
        raise
    except Exception as error:
        context.emit(Entry([events.failed(public_error(error, f"run {run.id}"))]))


def _ending(job: Job, edit: Edit, latest: pb.Report, *, by_model: bool) -> Entry:
    """The text is streamed with its version, for until then another edit could take its numbers or its place."""
    require_open(latest)
    finishing = job.wish.action == pb.REFINE_ACTION_FINISH
    if finishing and latest.version != job.base.version:
        raise Clash(f"Version {job.base.version} cannot be made final, because there is a version {latest.version}.")
    now = parts_of(latest)
    if job.wish.action != pb.REFINE_ACTION_SYNC:
        edit = without_repeats(job.parts, edit, now)
    parts = with_true_limits(job, edit, rebased(job.parts, edit, now, latest.version), latest, by_model=by_model)
    say = Phrases(latest.language)
    if bound := job.context.budget.cut_short_by:
        parts = with_limit(parts, cut_short_note(bound, say), say)
    if job.context.model_unavailable:
        parts = with_limit(parts, outage_limit(say), say)
    report, pieces = next_version(latest, parts, edit)
    report.final, report.cut_short_by = finishing, bound or latest.cut_short_by
    report.model_unavailable |= job.context.model_unavailable
    told = [events.answer(number, piece.text, piece.part) for number, piece in enumerate(pieces)]
    warnings = list(edit.warnings)
    if len(report.charts) < len(latest.charts):
        message = "A chart was removed, because it was deleted, or its table no longer gives it."
        warnings.append(pb.Warning(reason="CHART_REMOVED", message=message))
    return Entry([*events.warned(warnings), *told, refined(report, edit.summary)], reports=[report])


async def _finish(job: Job) -> Edit:
    return Edit(job.parts, summary="The report is final.")


_ACTIONS: dict[pb.RefineAction.ValueType, Callable[[Job], Awaitable[Edit]]] = {
    pb.REFINE_ACTION_EXPAND: revise,
    pb.REFINE_ACTION_POLISH: revise,
    pb.REFINE_ACTION_SHORTEN: revise,
    pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH: supplement,
    pb.REFINE_ACTION_VERIFY: verify,
    pb.REFINE_ACTION_NEW_TASK: add_section,
    pb.REFINE_ACTION_SYNC: sync,
    pb.REFINE_ACTION_FINISH: _finish,
}
