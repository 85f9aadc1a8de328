"""What becomes of a run that the first release began. Its recorded steps mean nothing to this one."""

import sqlalchemy as sql

from citewell import v1 as pb

from .. import events
from . import tables
from .entries import Entry
from .tables import runs

RESTARTED = "RUN_RESTARTED"
_RESTARTED = pb.Warning(reason=RESTARTED, message="Citewell was upgraded during the run, so its research began again.")
_CUT_SHORT = pb.Warning(
    reason="CUT_SHORT_BY_UPGRADE",
    message="Citewell was upgraded while the report was being written, so it ends early. Ask again for all of it.",
)
_OLD = "before-upgrade/"


def upgrade(connection: sql.Connection, run: pb.ResearchRun) -> Entry:
    """Readies a locked run that is about to be claimed, and returns what its watchers are to be told."""
    if not connection.execute(runs.update().filter_by(id=run.id, turn=None).values(turn=1)).rowcount:
        return Entry()
    log = tables.events
    stored = connection.scalars(sql.select(log.c.event).filter_by(run_id=run.id).order_by(log.c.sequence))
    if streamed := [event for event in map(pb.Event.FromString, stored) if event.kind == pb.EVENT_KIND_ANSWER]:
        report = _report_of(run, streamed)
        return Entry([*events.warned([_CUT_SHORT]), events.succeeded(report)], reports=[report])
    if run.state == pb.RUN_STATE_QUEUED:
        return Entry()
    # The events stay, since watchers hold them, and so does what was spent. Both make way for new ones of their names.
    renamed = log.update().where(log.c.run_id == run.id, ~log.c.key.startswith("warning/"))
    connection.execute(renamed.values(key=_OLD + log.c.key))
    for step in run.usage.steps:
        step.step = _OLD + step.step
    for table in (tables.rounds, tables.sentences):
        connection.execute(table.delete().filter_by(run_id=run.id))
    run.rounds = 0
    run.ClearField("plan")
    return Entry(events.warned([_RESTARTED]))


def _report_of(run: pb.ResearchRun, streamed: list[pb.Event]) -> pb.Report:
    """The text as it was sent, with all that its citations need."""
    report = pb.Report(version=1, language=run.plan.language, cut_short_by="upgrade")
    report.markdown, report.title = "".join(event.text for event in streamed), streamed[0].text.lstrip("# ").strip()
    for event in streamed:
        part = event.answer
        report.citations.extend(part.citations)
        report.sources.extend(part.sources)
        if part.HasField("chart"):
            report.charts.append(part.chart)
        elif part.HasField("sentence"):
            report.sentences.append(part.sentence)
            report.sections[-1].sentence_ids.append(part.sentence.id)
        elif part.section_id:
            is_nested = event.text.lstrip().startswith("###")
            parent = next((each.id for each in reversed(report.sections) if is_nested and not each.parent_id), "")
            heading = event.text.strip().lstrip("# ")
            report.sections.add(id=part.section_id, heading=heading, role=pb.SECTION_ROLE_BODY, parent_id=parent)
    report.answered = bool(report.citations)
    return report
