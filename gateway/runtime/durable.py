"""All that the gateway asks of DBOS, which is slow to import: only a gateway that executes a run loads this."""

import asyncio
import base64
import json
import logging
import sqlite3
import threading
import zlib
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import grpc
import sqlalchemy as sql
from dbos import DBOS, DBOSConfig, Serializer, SetWorkflowID
from dbos._error import DBOSNonExistentWorkflowError, DBOSWorkflowConflictIDError
from google.protobuf.message import Message

from citewell import v1 as pb
from citewell._server.database import Database, is_outage
from citewell._server.rpc.interceptor import public_error
from citewell._server.settings import Settings
from citewell.errors import CitewellError

from .store.transactions import Superseded

logger = logging.getLogger(__name__)

M = TypeVar("M", bound=Message)

# DBOS's own version is a hash of the code, with which every upgrade would strand the runs in flight.
_APPLICATION_VERSION = "1"
# A change to the order of steps takes a new name; the old workflow stays until its runs have drained.
_WORKFLOW_NAMES = {pb.MODE_REPORT: "research-2", pb.MODE_ANSWER: "answer-1"}
# DBOS makes its pool the event loop's default, so in one process the services use these threads too.
_THREADS = 32
_CONNECTIONS = 6
_RECONNECT_S = 0.5
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class _Unseated(BaseException):
    """The run is another gateway's. DBOS records no BaseException as a step's outcome, which the heir would replay."""


LOST_WORKFLOW = (_Unseated, DBOSWorkflowConflictIDError)


class Workflows:
    """Launches DBOS on the running event loop. `execute(tenant, run_id, task)` is the workflow."""

    def __init__(
        self, settings: Settings, database: Database, execute: Callable[[str, str, asyncio.Task[None]], Awaitable[None]]
    ) -> None:
        def register(name: str) -> Callable[[str, str], Coroutine[Any, Any, None]]:
            async def workflow(tenant: str, run_id: str) -> None:
                try:
                    if task := asyncio.current_task():
                        await execute(tenant, run_id, task)
                except Exception:
                    logger.exception("Run %s was interrupted", run_id)
                # The run's row says how it ended. This leaves the workflow pending, so that it can always be seized.
                raise asyncio.CancelledError

            return DBOS.workflow(name=name)(workflow)

        self._database, self._queue, self._closing = database, database.name, threading.Event()
        self._engine = database.open_pool(_CONNECTIONS) if database.is_postgresql else _sqlite_engine(database.url)
        # With a handler of ours in place, DBOS adds none that prints.
        logging.getLogger("dbos").handlers = [logging.NullHandler()]
        config: DBOSConfig = {
            "name": "citewell",
            "application_version": _APPLICATION_VERSION,
            "executor_id": database.name,
            "system_database_engine": self._engine,
            "max_executor_threads": _THREADS,
            "serializer": ProtobufSerializer(),
            "log_level": "WARNING" if settings.log_level == "debug" else "ERROR",
            # Its thread sleeps this long at a time, and stopping waits for it.
            "notification_listener_polling_interval_sec": 0.05,
        }
        if database.is_postgresql:
            config["dbos_system_schema"] = "gateway_workflows"
        self._dbos = DBOS(config=config)
        try:
            self._workflows = {mode: register(name) for mode, name in _WORKFLOW_NAMES.items()}
            # Only this process serves it. One registered in the public way would outlive a crash.
            self._dbos._registry._register_internal_queue(self._queue)
            with database.reporting_outages():
                DBOS.launch()
        except BaseException:
            DBOS.destroy(destroy_registry=True)
            self._engine.dispose()
            raise
        sql.event.listen(self._engine, "do_connect", self._connect_patiently)
        sql.event.listen(self._engine, "handle_error", self._retry_outages)

    async def start(self, tenant: str, run: pb.ResearchRun) -> None:
        """Does nothing if the run has a workflow."""
        with SetWorkflowID(_workflow_ids(run)[-1]):
            await DBOS.start_workflow_async(self._workflows[run.request.mode or pb.MODE_REPORT], tenant, run.id)

    def seize(self, connection: sql.Connection, run: pb.ResearchRun) -> bool:
        """Queues a run's workflow for this process, and bars any other from recording steps. False if it has none.

        DBOS has no public call that joins a transaction. Apart from the claim, this could be done by a gateway that
        froze between the two, long after it had lost the run.
        """
        system = self._dbos._sys_db
        system._apply_caller_schema(connection)
        try:
            system.resume_workflows(_workflow_ids(run)[-1:], queue_name=self._queue, conn=connection)
        except DBOSNonExistentWorkflowError:
            return False
        return True

    def go_on_with_seized(self) -> None:
        DBOS.wake_queue(self._queue)

    async def forget(self, run: pb.ResearchRun) -> None:
        """Deletes a run's workflows with the results of their steps."""
        await DBOS.delete_workflows_async(_workflow_ids(run))

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        self._closing.set()
        # A workflow that is dequeued from now on fails to begin and stays pending, which is as it should be.
        logging.getLogger("dbos").setLevel(logging.CRITICAL)
        # DBOS waits for its threads, and one of them may be waiting for this loop.
        with ThreadPoolExecutor(1) as thread:
            await loop.run_in_executor(thread, lambda: DBOS.destroy(destroy_registry=True))
        # It had made its own pool the loop's default, and has now shut that down.
        loop.set_default_executor(ThreadPoolExecutor())
        self._engine.dispose()

    def _connect_patiently(self, dialect: Any, _record: Any, arguments: Any, options: Any) -> Any:
        """DBOS's own pauses grow to a minute, which would delay runs after an outage, and the process's exit."""
        while True:
            with suppress(dialect.loaded_dbapi.OperationalError):
                return dialect.connect(*arguments, **options)
            if self._closing.wait(_RECONNECT_S):
                raise RuntimeError("The gateway is stopping.")

    def _retry_outages(self, failure: sql.engine.ExceptionContext) -> None:
        """DBOS gives up on SQLite's full disk, and with it a step that was paid for. A timeout it tries again."""
        error = failure.sqlalchemy_exception
        if error and is_outage(error) and not (failure.is_disconnect or failure.is_pre_ping or self._closing.is_set()):
            self._database.log_outage(failure.original_exception)
            raise sql.exc.TimeoutError(str(failure.original_exception))


def is_current(run: pb.ResearchRun) -> bool:
    """False in a workflow from before the run's latest pause."""
    return DBOS.workflow_id == _workflow_ids(run)[-1]


def _workflow_ids(run: pb.ResearchRun) -> list[str]:
    """After each reply of its caller, a run begins a new workflow."""
    return [run.id, *(f"{run.id}/{number}" for number in range(1, len(run.exchanges) + 1))]


def step(name: str, work: Callable[[], Awaitable[M]]) -> Coroutine[Any, Any, M]:
    """Does some work, or returns what it gave before a crash.

    The step is numbered by this call, not when it is awaited. So steps may run side by side, as long as they are
    made in a fixed order.
    """
    reservation = DBOS.reserve_step()

    async def attempt() -> M:
        try:
            return await work()
        except Superseded:
            raise _Unseated from None
        except Exception as error:
            raise public_error(error, f"step {name}") from None

    return reservation.run_async({"name": name}, attempt)


class ProtobufSerializer(Serializer):
    """Stores messages, errors and plain JSON. DBOS's default, pickle, would run whatever the database holds."""

    def name(self) -> str:
        return "citewell_protobuf"

    def serialize(self, data: Any) -> str:
        if isinstance(data, BaseException):
            error = public_error(data, "a workflow")
            data = pb.RunError(code=error.code.value[0], reason=error.reason, message=error.message)
        if isinstance(data, Message):
            packed = base64.b64encode(zlib.compress(data.SerializeToString(), 1)).decode()
            return f"{data.DESCRIPTOR.name}:{packed}"
        return f"json:{json.dumps(data)}"

    def deserialize(self, serialized_data: str) -> Any:
        kind, _, content = serialized_data.partition(":")
        if kind == "json":
            return json.loads(content)
        message = getattr(pb, kind).FromString(zlib.decompress(base64.b64decode(content)))
        if not isinstance(message, pb.RunError):
            return message
        error = CitewellError(message.message, reason=message.reason)
        error.code = _CODES[message.code]
        return error


def _sqlite_engine(url: sql.URL) -> sql.Engine:
    """Steps share the gateway's file, so that even a power cut cannot keep an event but lose the step behind it."""
    engine = sql.create_engine(url, connect_args={"timeout": 60}, pool_size=20, hide_parameters=True)

    @sql.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA synchronous=NORMAL")
        connection.execute("PRAGMA foreign_keys=ON")

    return engine
