"""All that the gateway asks of DBOS, which is slow to import: only a gateway that executes a run loads this."""

import asyncio
import base64
import enum
import json
import logging
import sqlite3
import zlib
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import grpc
import sqlalchemy as sql
from dbos import DBOS, DBOSConfig, Serializer, SetWorkflowID
from dbos._utils import INTERNAL_QUEUE_NAME
from google.protobuf.message import Message

from citewell import v1 as pb
from citewell.database import database_url
from citewell.errors import CitewellError
from citewell.interceptor import public_error
from citewell.settings import GATEWAY, Settings

M = TypeVar("M", bound=Message)

# DBOS's own version is a hash of the code, with which every upgrade would strand the runs in flight.
_APPLICATION_VERSION = "1"
# A change to the order of steps takes a new name; the old workflow stays until its runs have drained.
_WORKFLOW_NAMES = {pb.MODE_REPORT: "research-2", pb.MODE_ANSWER: "answer-1"}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class Standing(enum.Enum):
    MISSING = enum.auto()
    QUEUED = enum.auto()
    CLAIMED = enum.auto()
    OVER = enum.auto()


class Workflows:
    """Launches DBOS on the running event loop. `execute(tenant, run_id)` is the workflow."""

    def __init__(self, settings: Settings, executor: str, execute: Callable[[str, str], Awaitable[None]]) -> None:
        def register(name: str) -> Callable[[str, str], Coroutine[Any, Any, None]]:
            async def workflow(tenant: str, run_id: str) -> None:
                await execute(tenant, run_id)

            return DBOS.workflow(name=name)(workflow)

        # With a handler of ours in place, DBOS adds none that prints.
        logging.getLogger("dbos").handlers = [logging.NullHandler()]
        config: DBOSConfig = {
            "name": "citewell",
            "application_version": _APPLICATION_VERSION,
            "executor_id": executor,
            "serializer": ProtobufSerializer(),
            "log_level": "WARNING" if settings.log_level == "debug" else "ERROR",
            # Its thread sleeps this long at a time, and stopping waits for it.
            "notification_listener_polling_interval_sec": 0.05,
        }
        url = database_url(settings, GATEWAY)
        self._engine = _sqlite_engine(url) if url.get_backend_name() == "sqlite" else None
        if self._engine:
            config["system_database_engine"] = self._engine
        else:
            config["system_database_url"] = url.render_as_string(hide_password=False)
            config["dbos_system_schema"] = "gateway_workflows"
        DBOS(config=config)
        try:
            self._workflows = {mode: register(name) for mode, name in _WORKFLOW_NAMES.items()}
            DBOS.launch()
        except BaseException:
            DBOS.destroy(destroy_registry=True)
            raise

    async def start(self, tenant: str, run: pb.ResearchRun) -> None:
        """Does nothing if the run has a workflow."""
        with SetWorkflowID(_workflow_ids(run)[-1]):
            await DBOS.start_workflow_async(self._workflows[run.request.mode or pb.MODE_REPORT], tenant, run.id)

    async def standing(self, run: pb.ResearchRun) -> tuple[Standing, str]:
        """Where a run's workflow stands, and which executor had it last."""
        status = await DBOS.get_workflow_status_async(_workflow_ids(run)[-1])
        if status is None:
            return Standing.MISSING, ""
        standing = {"ENQUEUED": Standing.QUEUED, "PENDING": Standing.CLAIMED}.get(status.status, Standing.OVER)
        return standing, status.executor_id or ""

    async def take_over(self, dead_executor: str) -> None:
        await DBOS.recover_workflows_async([dead_executor])
        DBOS.wake_queue(INTERNAL_QUEUE_NAME)

    async def forget(self, run: pb.ResearchRun) -> None:
        """Deletes a run's workflows with the results of their steps."""
        await DBOS.delete_workflows_async(_workflow_ids(run))

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        # A workflow that is dequeued from now on fails to begin and stays pending, which is as it should be.
        logging.getLogger("dbos").setLevel(logging.CRITICAL)
        # DBOS waits for its threads, and one of them may be waiting for this loop.
        with ThreadPoolExecutor(1) as thread:
            await loop.run_in_executor(thread, lambda: DBOS.destroy(destroy_registry=True))
        # It had made its own pool the loop's default, and has now shut that down.
        loop.set_default_executor(ThreadPoolExecutor())
        if self._engine:
            self._engine.dispose()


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
