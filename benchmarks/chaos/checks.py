"""Holds what happened against the guarantees."""

import asyncio
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from citewell import v1 as pb

from .author import PLAN, SUMMARY, Author
from .clients import Case
from .cluster import Cluster
from .faults import Blow

_CLEANUP_S = 60
_LEFT_OVER = """SELECT (SELECT count(*) FROM gateway_runs WHERE executor IS NOT NULL),
    (SELECT count(*) FROM gateway_workflows.workflow_status),
    (SELECT count(*) FROM gateway_workflows.operation_outputs)"""


@dataclass
class Verdict:
    claim: str
    figure: str
    problems: list[str] = field(default_factory=list)
    is_timed: bool = False


@dataclass
class Record:
    """What the database holds about a case."""

    case: Case
    run: pb.ResearchRun
    events: list[pb.Event]
    # When, and by whom, it was claimed; when each step was recorded; and the children that were resumed.
    begun: list[tuple[float, str]]
    steps: dict[str, list[float]]
    resumed: list[str] = field(default_factory=list)


async def read_records(cluster: Cluster, cases: Sequence[Case]) -> list[Record]:
    records = {
        case.run_id: Record(case, await cluster.gateways[0].client.get(case.run_id), [], [], defaultdict(list))
        for case in cases
    }
    for run_id, event in await cluster.query("SELECT run_id, event FROM gateway_events ORDER BY sequence"):
        if run_id in records:
            records[run_id].events.append(pb.Event.FromString(event))
    entries = await cluster.query("SELECT kind, run_id, name, member, time FROM ledger ORDER BY time")
    for kind, run_id, name, member, at in (entry for entry in entries if entry[1] in records):
        if kind == "step":
            records[run_id].steps[name].append(at)
        elif kind == "claim":
            records[run_id].begun.append((at, member))
        else:
            records[run_id].resumed.append(name)
    return list(records.values())


async def ends_once(cluster: Cluster, records: Sequence[Record]) -> Verdict:
    [(stored,)] = await cluster.query("SELECT count(*) FROM gateway_runs")
    problems = [] if stored == len(records) else [f"{stored} runs were stored for {len(records)} request ids"]
    for record in records:
        ends = [event.sequence for event in record.events if event.kind == pb.EVENT_KIND_FINISHED]
        if ends != [len(record.events)] or record.run.last_sequence != len(record.events):
            problems.append(f"{record.run.id}: {len(record.events)} events, FINISHED at {ends}")
    again = sum(len(record.begun) > 1 for record in records)
    return Verdict("Every accepted run ends exactly once", f"{len(records)} runs, {again} of them resumed", problems)


def none_fails(records: Sequence[Record]) -> Verdict:
    problems = []
    for record in records:
        run, cancelled = record.run, record.case.to_cancel
        if run.state != (pb.RUN_STATE_CANCELLED if cancelled else pb.RUN_STATE_SUCCEEDED):
            problems.append(f"{run.id}: {pb.RunState.Name(run.state)} {run.error.message}")
        elif not cancelled and not (run.report.answered and run.report.citations):
            problems.append(f"{run.id}: its report gives no answer")
    states = Counter(pb.RunState.Name(record.run.state).removeprefix("RUN_STATE_").lower() for record in records)
    warned = Counter(warning.reason for record in records for warning in record.run.warnings)
    figure = ", ".join(f"{count} {name}" for name, count in (*states.most_common(), *warned.items()))
    return Verdict("None fails because of a fault", figure, problems)


def paid_once(records: Sequence[Record], author: Author) -> Verdict:
    """No step is recorded twice, and the model gets no request for a step after that step was recorded."""
    problems, paid, repeated = [], 0, 0
    for record in (record for record in records if record.run.state == pb.RUN_STATE_SUCCEEDED):
        problems += [f"{record.run.id}: {step} was recorded twice" for step, at in record.steps.items() if len(at) > 1]
        payments, step_of = author.payments[record.case.number], _steps_by_purpose(record.run)
        for payment in payments:
            if not (recorded := record.steps.get(step_of.get(payment.purpose, ""))):
                problems.append(f"{record.run.id}: no step is known for the request about '{payment.purpose}'")
            elif (late_s := payment.time - recorded[0]) > 0:
                problems.append(
                    f"{record.run.id}: {step_of[payment.purpose]} was paid for {late_s:.1f} s after it ended"
                )
        paid += (purposes := len({payment.purpose for payment in payments}))
        repeated += len(payments) - purposes
    figure = f"{paid} steps called the model; {repeated} calls that were in flight were repeated"
    return Verdict("No finished step is paid for twice", figure, problems if paid else ["the model was never called"])


def _steps_by_purpose(run: pb.ResearchRun) -> dict[str, str]:
    steps = {PLAN: "plan/0"} | {part.question: f"{part.id}/round-1/analyze" for part in run.plan.sub_questions}
    for section in run.report.sections:
        steps[SUMMARY if section.role == pb.SECTION_ROLE_ANSWER else section.heading] = f"write/{section.id}"
    return steps


def watchers_agree(records: Sequence[Record]) -> Iterator[Verdict]:
    streams = [(record, seen) for record in records for seen in record.case.seen]
    yield Verdict(
        "Each watcher's events equal the stored ones",
        f"{len(streams)} watchers, {sum(record.case.reconnects for record in records)} reconnections",
        [f"{record.run.id}: a watcher saw otherwise" for record, seen in streams if seen != record.events],
    )
    texts = [(record.run, "".join(e.text for e in seen if e.kind == pb.EVENT_KIND_ANSWER)) for record, seen in streams]
    yield Verdict(
        "Their text equals the report",
        f"{sum(bool(text) for _, text in texts)} texts",
        [f"{run.id}: the streamed text differs" for run, text in texts if text != run.report.markdown],
    )
    early = [
        (record.run, e.section.sentence.text) for record in records for e in record.events if e.section.sentence.text
    ]
    yield Verdict(
        "No sentence that was shown early is rewritten",
        f"{len(early)} sentences",
        [f"{run.id}: '{text}' is not in the report" for run, text in early if text not in _sentences(run)]
        if early
        else ["none was shown"],
    )


def _sentences(run: pb.ResearchRun) -> set[str]:
    return {sentence.text for sentence in run.report.sentences}


def branches(records: Sequence[Record]) -> Verdict:
    topics = [len({id_ for id_ in record.resumed if "/topic/" in id_}) for record in records]
    figure = (
        f"{sum(len(record.resumed) for record in records)} child workflows of {sum(map(bool, topics))} runs resumed"
    )
    return Verdict("Faults met branches in flight", figure, [] if max(topics) > 1 else ["no run had two resumed"])


async def nothing_is_left(cluster: Cluster) -> Verdict:
    give_up = time.monotonic() + _CLEANUP_S
    while any(left := (await cluster.query(_LEFT_OVER))[0]) and time.monotonic() < give_up:
        await asyncio.sleep(0.5)
    figure = "{} claims, {} workflows, {} step records".format(*left)
    return Verdict("Nothing is left behind", figure, [figure] if any(left) else [])


def takeover(records: Sequence[Record], blows: Sequence[Blow], kind: str, limit_s: float) -> Verdict:
    """From the signal until another gateway claims a run that this one had."""
    seconds = []
    for blow in (blow for blow in blows if blow.kind.startswith(kind)):
        for record in records:
            owners = [member for at, member in record.begun if at < blow.time]
            later = [at for at, member in record.begun if at > blow.time and member != blow.victim]
            if owners[-1:] == [blow.victim] and later and record.run.end_time.ToNanoseconds() / 1e9 > later[0]:
                seconds.append(later[0] - blow.time)
    return _timed(f"Takeover within {limit_s} s of a {kind}", seconds, limit_s)


def cancels(records: Sequence[Record]) -> Verdict:
    seconds = [record.case.cancel_s for record in records if record.case.cancel_s is not None]
    return _timed("Cancel through another replica within 1 s", seconds, 1)


def _timed(claim: str, seconds: Sequence[float], limit_s: float) -> Verdict:
    if not seconds:
        return Verdict(claim, "it never happened", ["the trial did not bring it about"])
    figure = f"{len(seconds)} runs: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    late = sum(each > limit_s for each in seconds)
    return Verdict(claim, figure, [f"{late} took longer"] if late else [], is_timed=True)
