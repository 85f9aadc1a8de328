"""All that the gateway asks of DBOS, which is slow to import: only a gateway that executes a run loads this.

A run has a root workflow, which a server takes from a shared queue, and child workflows, which execute in the process
that has the root. A workflow whose task is cancelled stays pending, as after a crash, and can be resumed.
"""

import asyncio
import base64
import contextvars
import json
import logging
import sqlite3
import threading
import zlib
from collections.abc import Awaitable, Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import grpc
import sqlalchemy as sql
from dbos import DBOS, DBOSClient, DBOSConfig, Serializer, SetEnqueueOptions, SetWorkflowID
from dbos import error as dbos_errors
from google.protobuf.message import Message

from citewell import v1 as pb
from citewell._server.database import Database
from citewell._server.settings import Settings
from citewell.errors import CitewellError, Unavailable

from .tasks import detached, until_cancelled

M = TypeVar("M", bound=Message)

_APPLICATION = "citewell"
# DBOS's own version is a hash of the code, with which every upgrade would strand the runs in flight.
_APPLICATION_VERSION = "2"
_ROOT, _CHILD = "run", "child"
# Each has a gateway's number of slots, so that an interrupted run waits for no new one.
_NEW, _INTERRUPTED = _SHARED_QUEUES = "new runs", "interrupted runs"
# A process wakes its own workers. The poll finds what others have queued.
_POLL_S, _OWN_POLL_S = 1, 10
_TIME_TO_BEGIN_S = 30
# DBOS makes its pool the event loop's default, so in one process the services use these threads too.
_THREADS = 32
_CONNECTIONS = 6
_RECONNECT_S = 0.5
_ENDED = ("SUCCESS", "ERROR")


class NotRecorded(Exception):
    """The workflow cannot go on: it has been resumed elsewhere, or the disk is full."""


@dataclass
class _Child:
    body: Callable[[], Awaitable[Any]]
    variables: contextvars.Context
    result: asyncio.Future[Any]
    began: asyncio.Event


def root_id(run_id: str, replies: int) -> str:
    """After each reply of its caller, a run has a new root. The ids of its children begin with this too."""
    return f"{run_id}:{replies}/"


class Workflows:
    """Launches DBOS on the running event loop. `root(tenant, run_id, replies)` is the root workflow."""

    def __init__(
        self, settings: Settings, database: Database, slots: int, root: Callable[[str, str, int], Awaitable[None]]
    ) -> None:
        self._database, self._is_server = database, settings.resume_runs == "all"
        self._own_queue, self._has_own_queue, self._closing = database.name, False, threading.Event()
        self._children: dict[str, _Child] = {}
        self._engine = database.open_pool(_CONNECTIONS) if database.is_postgresql else _sqlite_engine(database.url)
        # With a handler of ours in place, DBOS adds none that prints. A run's own failure is told in its events.
        log = logging.getLogger("dbos")
        log.handlers, log.filters = [logging.NullHandler()], [_is_unexpected]
        schema = "gateway_workflows" if database.is_postgresql else "dbos"
        config: DBOSConfig = {
            "name": _APPLICATION,
            "application_version": _APPLICATION_VERSION,
            "executor_id": database.name,
            "system_database_engine": self._engine,
            "dbos_system_schema": schema,
            "max_executor_threads": _THREADS,
            "serializer": ProtobufSerializer(),
            "log_level": "WARNING" if settings.log_level == "debug" else "ERROR",
            # Its thread sleeps this long at a time, and stopping waits for it.
            "notification_listener_polling_interval_sec": 0.05,
        }

        async def run(tenant: str, run_id: str, replies: int) -> None:
            await root(tenant, run_id, replies)

        async def child() -> Any:
            return await self._execute_child(DBOS.workflow_id or "")

        DBOS(config=config)
        try:
            self._root = DBOS.workflow(name=_ROOT, max_recovery_attempts=None)(run)
            self._child = DBOS.workflow(name=_CHILD, max_recovery_attempts=None)(child)
            DBOS.listen_queues([self._own_queue, *_SHARED_QUEUES * self._is_server])
            with database.reporting_outages():
                if self._is_server:
                    self._register_queues(schema, slots)
                DBOS.launch()
        except BaseException:
            DBOS.destroy(destroy_registry=True)
            self._engine.dispose()
            raise
        sql.event.listen(self._engine, "do_connect", self._keep_connecting)

    async def submit(self, tenant: str, run: pb.ResearchRun, turn: int) -> None:
        """Queues a run's root, or queues it again. A command executes it at once, and takes from no shared queue."""
        replies, is_new = len(run.exchanges), run.state == pb.RUN_STATE_QUEUED
        id_ = root_id(run.id, replies)
        queue = (_NEW if is_new else _INTERRUPTED) if self._is_server else self._own_queue
        with self._database.reporting_outages():
            try:
                with SetWorkflowID(id_, workflow_id_reuse_policy="reject"):
                    if not self._is_server:
                        await DBOS.start_workflow_async(self._root, tenant, run.id, replies)
                        return
                    with SetEnqueueOptions(priority=turn):
                        await DBOS.enqueue_workflow_async(queue, self._root, tenant, run.id, replies)
            except dbos_errors.DBOSWorkflowIDInUseError:
                known = await DBOS.get_workflow_status_async(id_)
                if known is None or known.status in _ENDED:
                    await DBOS.delete_workflows_async([id_])
                    await self.submit(tenant, run, turn)
                    return
                is_in_line = known.queue_name in _SHARED_QUEUES and (is_new or known.status == "ENQUEUED")
                if not (self._is_server and is_in_line):
                    await self._resume(id_, queue)
        DBOS.wake_queue(queue)

    async def put_back(self, run_id: str, replies: int) -> None:
        """Returns a root that was not worked on to its place in its queue."""
        with self._database.reporting_outages(), suppress(dbos_errors.DBOSNonExistentWorkflowError):
            await self._resume(root_id(run_id, replies), None if self._is_server else self._own_queue)

    def slot_freed(self) -> None:
        for queue in _SHARED_QUEUES * self._is_server:
            DBOS.wake_queue(queue)

    async def executors(self) -> set[str]:
        """Those that may hold workflows. Each has a queue in its name, until it is found dead."""
        with self._database.reporting_outages():
            names = {queue.name for queue in await DBOS.list_queues_async()}.difference(_SHARED_QUEUES)
            if self._own_queue not in names:
                await self._register_own_queue()
        return names

    async def recover(self, executor: str, claimed: Collection[str]) -> None:
        """Returns the roots that a dead gateway had taken from a queue, but whose runs it had not yet claimed."""
        with self._database.reporting_outages():
            held = await DBOS.list_workflows_async(
                name=_ROOT, status="PENDING", executor_id=executor, load_input=False, load_output=False
            )
            for each in held:
                if each.queue_name in _SHARED_QUEUES and each.workflow_id.partition(":")[0] not in claimed:
                    await self._resume(each.workflow_id, None)
            await DBOS.delete_queue_async(executor)

    def reserve_step(self, name: str, work: Callable[[], Awaitable[M]]) -> Callable[[], Awaitable[M]]:
        """What does the work, or returns what it gave before. The step is numbered now, not when it is awaited."""
        reservation = DBOS.reserve_step()

        async def attempt() -> M:
            return await work()

        async def run() -> M:
            with self._recording():
                return await reservation.run_async({"name": name}, attempt)

        return run

    async def child(self, id_: str, body: Callable[[], Awaitable[M]]) -> M:
        """Executes a workflow here, from its last recorded step. One that has ended gives its stored outcome.

        It is begun outside the parent's own steps and found by its id, so children may begin in any order. Its
        argument is not stored: the parent, replayed, has it again.
        """
        result: asyncio.Future[M] = asyncio.get_running_loop().create_future()
        self._children[id_] = child = _Child(body, contextvars.copy_context(), result, asyncio.Event())
        try:
            with self._recording():
                await detached(self._begin_child(id_, child))
            return await result
        finally:
            self._children.pop(id_, None)
            result.cancel()

    async def forget(self, run: pb.ResearchRun) -> None:
        """Deletes a run's workflows with the results of their steps. The first release had other ids."""
        roots = [root_id(run.id, replies) for replies in range(len(run.exchanges) + 1)]
        with self._database.reporting_outages():
            found = await DBOS.list_workflows_async(workflow_id_prefix=roots, load_input=False, load_output=False)
            older = [run.id, *(f"{run.id}/{replies}" for replies in range(1, len(roots)))]
            await DBOS.delete_workflows_async([*older, *(each.workflow_id for each in found)])

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        self._closing.set()
        # A workflow that is dequeued from now on fails to begin, and stays pending until this process is found dead.
        logging.getLogger("dbos").setLevel(logging.CRITICAL)
        # DBOS waits for its threads, and one of them may be waiting for this loop.
        with ThreadPoolExecutor(1) as thread:
            await loop.run_in_executor(thread, lambda: DBOS.destroy(destroy_registry=True))
        # It had made its own pool the loop's default, and has now shut that down.
        loop.set_default_executor(ThreadPoolExecutor())
        self._engine.dispose()

    async def leave(self) -> None:
        """A server's queue stays, so that others look for roots that it dequeued at the last moment."""
        if self._has_own_queue and not self._is_server:
            with self._database.reporting_outages():
                await DBOS.delete_queue_async(self._own_queue)

    async def _begin_child(self, id_: str, child: _Child) -> None:
        try:
            with SetWorkflowID(id_, workflow_id_reuse_policy="reject"):
                await DBOS.start_workflow_async(self._child)
        except dbos_errors.DBOSWorkflowIDInUseError:
            # Its former owner may end it, or resume it too, between the look and the resume.
            while not child.began.is_set():
                if (known := await DBOS.get_workflow_status_async(id_)) is None:
                    raise NotRecorded from None
                if known.status in _ENDED:
                    if known.error:
                        raise known.error from None
                    return child.result.set_result(known.output)
                await self._resume(id_, self._own_queue)
                with suppress(TimeoutError):
                    await asyncio.wait_for(child.began.wait(), _TIME_TO_BEGIN_S)

    async def _execute_child(self, id_: str) -> Any:
        task, child = asyncio.current_task(), self._children.pop(id_, None)
        assert task
        if child is None:
            # Its parent has stopped since it asked for it.
            task.cancel()
            await until_cancelled()
        child.began.set()
        child.result.add_done_callback(lambda result: result.cancelled() and task.cancel())
        # The tenant and the trace, which a dequeued workflow does not inherit.
        own = contextvars.copy_context()
        for variable in set(child.variables).difference(own):
            variable.set(child.variables[variable])
        try:
            outcome = await child.body()
        except Exception as error:
            if not child.result.done():
                child.result.set_exception(error)
            raise
        if not child.result.done():
            # DBOS has yet to store its own, which the parent must not change meanwhile.
            child.result.set_result(outcome.FromString(outcome.SerializeToString()))
        return outcome

    async def _resume(self, id_: str, queue: str | None) -> None:
        """From here on, the former owner can record nothing for the workflow."""
        if queue == self._own_queue and not self._has_own_queue:
            await self._register_own_queue()
        await DBOS.resume_workflow_async(id_, queue_name=queue)
        if queue:
            DBOS.wake_queue(queue)

    async def _register_own_queue(self) -> None:
        await DBOS.register_queue_async(self._own_queue, polling_interval_sec=_OWN_POLL_S)
        self._has_own_queue = True

    def _register_queues(self, schema: str, slots: int) -> None:
        """Before the launch, after which DBOS would take up to a second to notice them."""
        DBOS.migrate(self._database.url.render_as_string(hide_password=False), schema=schema)
        client = DBOSClient(
            system_database_engine=self._engine, dbos_system_schema=schema, application_name=_APPLICATION
        )
        try:
            client.register_queue(self._own_queue, polling_interval_sec=_OWN_POLL_S)
            for name in _SHARED_QUEUES:
                client.register_queue(name, worker_concurrency=slots, polling_interval_sec=_POLL_S)
        finally:
            client.destroy()
        self._has_own_queue = True

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """DBOS outwaits PostgreSQL by itself, but gives up on SQLite's full disk."""
        try:
            yield
        except (dbos_errors.DBOSWorkflowConflictIDError, dbos_errors.DBOSWorkflowCancelledError):
            raise NotRecorded from None
        except sql.exc.SQLAlchemyError:
            with suppress(Unavailable), self._database.reporting_outages():
                raise
            raise NotRecorded from None

    def _keep_connecting(self, dialect: Any, _record: Any, arguments: Any, options: Any) -> Any:
        """DBOS's own pauses grow to a minute, which would delay runs after an outage, and the process's exit."""
        while True:
            with suppress(dialect.loaded_dbapi.OperationalError):
                return dialect.connect(*arguments, **options)
            if self._closing.wait(_RECONNECT_S):
                raise RuntimeError("The gateway is stopping.")


class ProtobufSerializer(Serializer):
    """Stores messages, errors and plain JSON. DBOS's default, pickle, would run whatever the database holds."""

    def name(self) -> str:
        return "citewell_protobuf"

    def serialize(self, data: Any) -> str:
        if isinstance(data, BaseException):
            error = data if isinstance(data, CitewellError) else CitewellError("The workflow failed.")
            return f"error:{json.dumps([error.code.name, error.message, error.reason, error.field])}"
        if isinstance(data, Message):
            packed = base64.b64encode(zlib.compress(data.SerializeToString(), 1)).decode()
            return f"{data.DESCRIPTOR.name}:{packed}"
        return f"json:{json.dumps(data)}"

    def deserialize(self, serialized_data: str) -> Any:
        kind, _, content = serialized_data.partition(":")
        if kind == "json":
            return json.loads(content)
        if kind != "error":
            return getattr(pb, kind).FromString(zlib.decompress(base64.b64decode(content)))
        code, message, reason, field = json.loads(content)
        error_type = next((each for each in CitewellError.__subclasses__() if each.code.name == code), CitewellError)
        error = error_type(message, reason=reason, field=field)
        error.code = grpc.StatusCode[code]
        return error


def _is_unexpected(record: logging.LogRecord) -> bool:
    expected = (CitewellError, dbos_errors.DBOSNonExistentWorkflowError)
    return not (record.exc_info and isinstance(record.exc_info[1], expected))


def _sqlite_engine(url: sql.URL) -> sql.Engine:
    """Steps share the gateway's file, so that even a power cut cannot keep an event but lose the step behind it."""
    engine = sql.create_engine(url, connect_args={"timeout": 60}, pool_size=20, hide_parameters=True)

    @sql.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA synchronous=NORMAL")
        connection.execute("PRAGMA foreign_keys=ON")

    return engine
