"""Runs, their events and their reports. Every method but `heads` and `overdue` sees the current tenant's only."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar

import sqlalchemy as sql
from google.protobuf.timestamp_pb2 import Timestamp

from citewell import v1 as pb
from citewell.database import Database
from citewell.errors import FailedPrecondition, NotFound
from citewell.rpc.calls import current_tenant
from citewell.settings import GATEWAY, Settings
from citewell.telemetry.operations import run_ended

from . import tables
from .changes import NOBODY, Changes, Head, Subscription
from .entries import Entry, enter
from .migrations import MIGRATIONS
from .tables import runs, unindexed

T = TypeVar("T")
# Where a run stands in a list: its creation time in microseconds, and its id.
Position = tuple[int, str]
StoredSentence = tuple[pb.Draft, pb.Check]

HEAD = sql.select(
    runs.c.id, runs.c.tenant, runs.c.version, runs.c.last_sequence, runs.c.state, runs.c.executor, runs.c.claims
)
_IDS_PER_QUERY = 1000
_EVENTS_PER_READ = 200

# Building a statement costs more than running it, so those that every event needs are built once.
_RUN_ID, _TENANT = sql.bindparam("id_", type_=sql.Text), sql.bindparam("tenant_", type_=sql.Text)
_LOCK_RUN = HEAD.add_columns(runs.c.run).where(runs.c.id == _RUN_ID, runs.c.tenant == _TENANT).with_for_update()
_SAVE_RUN = runs.update().where(runs.c.id == _RUN_ID)
_STORED_KEYS = sql.select(tables.events.c.key).where(
    tables.events.c.run_id == _RUN_ID, tables.events.c.key.in_(sql.bindparam("keys", expanding=True))
)
_NEXT_EVENTS = (
    sql.select(tables.events.c.event)
    .where(tables.events.c.run_id == _RUN_ID, tables.events.c.tenant == _TENANT)
    .where(tables.events.c.sequence > sql.bindparam("after"))
    .order_by(tables.events.c.sequence)
    .limit(_EVENTS_PER_READ)
)


class Superseded(FailedPrecondition):
    """The run has ended, or another process has taken it over, so this one may not write to it."""

    reason = "RUN_SUPERSEDED"


class VersionTaken(FailedPrecondition):
    """Another refinement got there first. Nothing of the entry was stored."""

    reason = "VERSION_TAKEN"


class Store:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings, GATEWAY, tables.metadata, MIGRATIONS)
        self.changes = Changes()

    async def create(self, run: pb.ResearchRun, request_hash: str, executor: str, first: Entry) -> Head | None:
        """Stores a new run with its first events. None if its request id is taken."""

        def work(connection: sql.Connection) -> Head | None:
            if run.refinement.run_id:
                _lock(connection, run.refinement.run_id)  # It cannot be deleted meanwhile.
            head = Head(run.id, current_tenant(), 0, 0, run.state, executor)
            insert = self.database.insert(runs).on_conflict_do_nothing().returning(runs.c.id)
            row = _columns(head, run) | {
                "id": run.id,
                "tenant": head.tenant,
                "request_id": run.request.request_id or None,
                "request_hash": request_hash,
                "conversation_id": run.request.conversation_id,
                "parent_id": run.refinement.run_id or None,
                "create_time_us": run.create_time.ToMicroseconds(),
            }
            return self._enter(connection, head, run, first) if connection.scalar(insert, row) else None

        if head := await self._write(work):
            self.changes.publish(head)
        return head

    async def add(self, run_id: str, entry: Entry, *, claim: str | None = None) -> Head:
        """Adds to a run that has not ended and, if a claim is given, has not been claimed again."""
        head = await self._write(
            lambda connection: self._enter(connection, *_lock_live(connection, run_id, claim), entry)
        )
        self.changes.publish(head)
        return head

    async def amend(self, run_id: str, propose: Callable[[pb.ResearchRun], Entry], *, heir: str = NOBODY) -> Head:
        """Adds what `propose` makes of the run, which cannot change meanwhile. It raises to add nothing."""

        def work(connection: sql.Connection) -> Head:
            head, run = _lock(connection, run_id)
            entry = propose(run)
            if head.ended:
                raise Superseded(f"Run {run_id} has ended.")
            return self._enter(connection, head, run, entry, heir)

        head = await self._write(work)
        self.changes.publish(head)
        return head

    async def let_go(self, run_id: str, last_sequence: int) -> None:
        """Leaves a run without an executor, unless it has had another event."""

        def work(connection: sql.Connection) -> None:
            head, run = _lock(connection, run_id)
            if head.last_sequence == last_sequence:
                _save(connection, replace(head, executor=None), run)

        await self._write(work)

    async def dismiss_events(self, run_id: str) -> None:
        def work(connection: sql.Connection) -> None:
            head, run = _lock(connection, run_id)
            run.dismissed_sequence = head.last_sequence
            _save(connection, head, run)

        await self._write(work)

    async def add_sentences(
        self, run_id: str, section_id: str, first_position: int, batch: Sequence[StoredSentence], *, claim: str
    ) -> None:
        place = {"run_id": run_id, "tenant": current_tenant(), "section_id": section_id}
        rows = [
            place | {"position": position, "draft": draft.SerializeToString(), "outcome": check.SerializeToString()}
            for position, (draft, check) in enumerate(batch, first_position)
        ]

        def work(connection: sql.Connection) -> None:
            _lock_live(connection, run_id, claim)
            connection.execute(self.database.insert(tables.sentences).on_conflict_do_nothing(), rows)

        await self._write(work)

    async def sentences(self, run_id: str) -> dict[str, list[StoredSentence]]:
        """The checked sentences stored so far, by section, in order."""
        table = tables.sentences
        by_section: dict[str, list[StoredSentence]] = {}
        for row in await self._rows(sql.select(table).where(_of_run(table, run_id)).order_by(table.c.position)):
            sentence = pb.Draft.FromString(row.draft), pb.Check.FromString(row.outcome)
            by_section.setdefault(row.section_id, []).append(sentence)
        return by_section

    async def find_request(self, request_id: str) -> tuple[str, str] | None:
        """The id of the run that a request id made, and the hash of that request."""
        query = sql.select(runs.c.id, runs.c.request_hash)
        rows = await self._rows(query.where(runs.c.tenant == current_tenant(), runs.c.request_id == request_id))
        return (rows[0].id, rows[0].request_hash) if rows else None

    async def head(self, run_id: str) -> Head:
        return Head(*_only(await self._rows(HEAD.where(_is_run(run_id))), run_id))

    async def run(self, run_id: str, *, with_report: bool = False) -> pb.ResearchRun:
        row = _only(await self._rows(sql.select(runs.c.run).where(_is_run(run_id))), run_id)
        run = pb.ResearchRun.FromString(row.run)
        if with_report and run.state == pb.RUN_STATE_SUCCEEDED:
            run.report.ParseFromString(_only(await self._rows(_latest_report(run_id)), run_id).report)
        return run

    async def report(self, run_id: str, version: int = 0) -> pb.Report:
        """Version 0 is the latest. A refinement has only the version that it made."""
        if (await self.head(run_id)).state != pb.RUN_STATE_SUCCEEDED:
            raise FailedPrecondition(f"Run {run_id} has no report.", reason="NO_REPORT")
        table, query = tables.reports, _latest_report(run_id)
        if not (rows := await self._rows(query.where(table.c.version == version) if version else query)):
            raise NotFound(f"The report of run {run_id} has no version {version}.", reason="VERSION_NOT_FOUND")
        return pb.Report.FromString(rows[0].report)

    async def refined_versions(self, run_id: str) -> list[pb.ReportVersion]:
        """The versions after the first, the oldest first."""
        table = tables.reports
        query = sql.select(table.c.origin).where(_of_run(table, run_id), table.c.version > 1).order_by(table.c.version)
        return [pb.ReportVersion.FromString(row.origin) for row in await self._rows(query)]

    async def runs(
        self,
        conversation_id: str,
        state: pb.RunState.ValueType,
        before: Position | None,
        limit: int,
        *,
        refinements: bool = False,
    ) -> list[pb.ResearchRun]:
        """Runs without their reports, the newest first. An empty filter passes all."""
        query = sql.select(runs.c.run).where(runs.c.tenant == current_tenant())
        if not refinements:
            query = query.where(runs.c.parent_id.is_(None))
        if conversation_id:
            query = query.where(runs.c.conversation_id == conversation_id)
        if state:
            query = query.where((unindexed(runs.c.state) if conversation_id else runs.c.state) == state)
        if before:
            query = query.where(sql.tuple_(runs.c.create_time_us, runs.c.id) < before)
        rows = await self._rows(query.order_by(runs.c.create_time_us.desc(), runs.c.id.desc()).limit(limit))
        return [pb.ResearchRun.FromString(row.run) for row in rows]

    async def events(self, run_id: str, after_sequence: int) -> list[pb.Event]:
        """The next few events. Call again for more."""
        rows = await self._rows(_NEXT_EVENTS, id_=run_id, tenant_=current_tenant(), after=after_sequence)
        return [pb.Event.FromString(row.event) for row in rows]

    async def round(self, run_id: str, number: int) -> pb.Round | None:
        table = tables.rounds
        rows = await self._rows(sql.select(table.c.round).where(_of_run(table, run_id), table.c.number == number))
        return pb.Round.FromString(rows[0].round) if rows else None

    async def heads(self, run_ids: Collection[str]) -> list[Head]:
        ids = list(run_ids)
        chunks = (ids[start : start + _IDS_PER_QUERY] for start in range(0, len(ids), _IDS_PER_QUERY))
        return [Head(*row) for chunk in chunks for row in await self._rows(HEAD.where(runs.c.id.in_(chunk)))]

    async def overdue(self, now_us: int) -> list[Head]:
        """The runs that have waited too long for their callers."""
        return [Head(*row) for row in await self._rows(HEAD.where(runs.c.expire_time_us <= now_us))]

    async def refresh(self) -> None:
        """Brings those who wait on runs up to date."""
        for head in await self.heads(self.changes.watched()):
            self.changes.offer(head)

    @asynccontextmanager
    async def following(self, run_id: str) -> AsyncIterator[Subscription]:
        # Subscribed before the head is read, so that no change falls between the two.
        with self.changes.subscribe(Head(_comparable(run_id), "", -1, 0, pb.RUN_STATE_UNSPECIFIED, None)) as news:
            news.offer(await self.head(run_id))
            yield news

    def _enter(
        self, connection: sql.Connection, head: Head, run: pb.ResearchRun, entry: Entry, heir: str = NOBODY
    ) -> Head:
        """The heir gets a run that the entry wakes."""
        table, owner = tables.events, {"run_id": run.id, "tenant": head.tenant}
        offered = [key for key, _ in entry.events]
        stored: set[str] = set()
        for start in range(0, len(offered), _IDS_PER_QUERY):
            wanted = {"id_": run.id, "keys": offered[start : start + _IDS_PER_QUERY]}
            stored.update(connection.scalars(_STORED_KEYS, wanted))
        now = Timestamp()
        now.GetCurrentTime()
        if new := enter(run, entry, stored, now):
            rows = [{"sequence": event.sequence, "key": key, "event": event.SerializeToString()} for key, event in new]
            connection.execute(table.insert(), [owner | row for row in rows])
        for ended in entry.rounds:
            record = {"number": ended.number, "round": ended.SerializeToString()}
            connection.execute(self.database.insert(tables.rounds).on_conflict_do_nothing(), owner | record)
        for report in entry.reports:
            self._add_version(connection, owner, run, report, now)
        if head.state == pb.RUN_STATE_WAITING != run.state:
            head = replace(head, executor=heir)
        head = _save(connection, replace(head, state=run.state, last_sequence=run.last_sequence), run)
        if head.ended:
            connection.execute(tables.sentences.delete().where(_of_run(tables.sentences, run.id)))
            run_ended(run)
        return head

    def _add_version(
        self, connection: sql.Connection, owner: dict[str, str], run: pb.ResearchRun, report: pb.Report, now: Timestamp
    ) -> None:
        """A refinement's report goes under the run that it refines."""
        row: dict[str, object] = {**owner, "version": report.version, "report": report.SerializeToString()}
        if (wish := run.refinement).run_id:
            _lock(connection, wish.run_id)
            origin = pb.ReportVersion(
                version=report.version, create_time=now, action=wish.action, run_id=run.id, instruction=wish.instruction
            )
            row |= {"run_id": wish.run_id, "made_by": run.id, "origin": origin.SerializeToString()}
        insert = self.database.insert(tables.reports).on_conflict_do_nothing().returning(tables.reports.c.version)
        if not connection.scalar(insert, row):
            raise VersionTaken(f"The report already has a version {report.version}.")

    async def _rows(self, query: sql.Executable, **values: object) -> Sequence[Any]:
        return await self.database.read(lambda connection: connection.execute(query, values).all())

    async def _write(self, work: Callable[[sql.Connection], T]) -> T:
        return await self.database.write(work)


def _is_run(run_id: str) -> sql.ColumnElement[bool]:
    return (runs.c.id == _comparable(run_id)) & (runs.c.tenant == current_tenant())


def _comparable(run_id: str) -> str:
    """PostgreSQL refuses text with a NUL. No run has such an id, nor an empty one."""
    return "" if "\0" in run_id else run_id


def _of_run(table: sql.Table, run_id: str) -> sql.ColumnElement[bool]:
    return (table.c.run_id == run_id) & (table.c.tenant == current_tenant())


def _latest_report(run_id: str) -> sql.Select[Any]:
    table = tables.reports
    own = (table.c.run_id == run_id) | (table.c.made_by == run_id)
    query = sql.select(table.c.report).where(own, table.c.tenant == current_tenant())
    return query.order_by(table.c.version.desc()).limit(1)


def _only(rows: Sequence[Any], run_id: str) -> Any:
    if not rows:
        raise NotFound(f"There is no run '{run_id[:80]}'.", reason="RUN_NOT_FOUND")
    return rows[0]


def _lock(connection: sql.Connection, run_id: str) -> tuple[Head, pb.ResearchRun]:
    rows = connection.execute(_LOCK_RUN, {"id_": _comparable(run_id), "tenant_": current_tenant()}).all()
    *head, run = _only(rows, run_id)
    return Head(*head), pb.ResearchRun.FromString(run)


def _lock_live(connection: sql.Connection, run_id: str, claim: str | None) -> tuple[Head, pb.ResearchRun]:
    head, run = _lock(connection, run_id)
    if head.ended or claim not in (None, head.claim):
        raise Superseded(f"Run {run_id} has ended, or is another gateway's.")
    return head, run


def _save(connection: sql.Connection, head: Head, run: pb.ResearchRun) -> Head:
    head = replace(head, version=head.version + 1)
    connection.execute(_SAVE_RUN, _columns(head, run) | {"id_": head.run_id})
    return head


def _columns(head: Head, run: pb.ResearchRun) -> dict[str, object]:
    return {
        "version": head.version,
        "last_sequence": head.last_sequence,
        "state": head.state,
        "executor": head.executor,
        "expire_time_us": run.pause.expire_time.ToMicroseconds() if run.HasField("pause") else None,
        "run": run.SerializeToString(),
    }
