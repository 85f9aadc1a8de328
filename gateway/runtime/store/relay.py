"""Carries news of runs between gateways: by PostgreSQL's notifications, with a poll to catch what those lose."""

import asyncio
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, fields

import sqlalchemy as sql

from citewell.errors import Unavailable

from .changes import Head
from .store import Store

logger = logging.getLogger(__name__)

_CHANNEL = "citewell_runs"
_POLL_S, _QUICK_POLL_S = 1.0, 0.1
_GATHER_S = 0.01
_RECONNECT_S = 0.5
# A notification holds less than 8,000 bytes, and a head takes at most 250.
_HEADS_PER_NOTIFICATION = 30


class Relay:
    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        self._unsent: dict[str, Head] = {}
        self._has_unsent = asyncio.Event()

    async def run(self) -> None:
        changes = self._store.changes
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._poll(_POLL_S, changes.watched))
            if self._database.is_postgresql:
                changes.on_published.append(self._send_soon)
                tasks.create_task(self._listen())
                tasks.create_task(self._send_forever())
            else:
                # To a run that this process executes, another can add nothing but a cancel.
                tasks.create_task(self._poll(_QUICK_POLL_S, lambda: changes.executed_elsewhere(self._database.name)))

    async def flush(self) -> None:
        """Apart from the changes themselves, because PostgreSQL commits transactions that notify one at a time."""
        heads, self._unsent = list(self._unsent.values()), {}
        if heads:
            notify = sql.select(*(sql.func.pg_notify(_CHANNEL, payload) for payload in _payloads(heads)))
            with suppress(Unavailable):
                await self._database.write(lambda connection: connection.execute(notify).close())

    def _send_soon(self, head: Head) -> None:
        if head.run_id not in self._unsent or head.version > self._unsent[head.run_id].version:
            self._unsent[head.run_id] = head
        self._has_unsent.set()

    async def _send_forever(self) -> None:
        while True:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            await self.flush()
            await asyncio.sleep(_GATHER_S)

    async def _listen(self) -> None:
        import psycopg

        while True:
            with suppress(psycopg.Error, OSError):
                async with await psycopg.AsyncConnection.connect(
                    **self._database.parameters, autocommit=True
                ) as session:
                    # Notifications are kept until the slowest listener has them, so a frozen one must be dropped.
                    await session.execute(f"SET tcp_user_timeout = '20s'; LISTEN {_CHANNEL}")
                    async for notification in session.notifies():
                        for values in json.loads(notification.payload):
                            # A newer gateway may say more.
                            self._store.changes.hear(Head(*values[: len(fields(Head))]))
            await asyncio.sleep(_RECONNECT_S)

    async def _poll(self, interval_s: float, run_ids: Callable[[], list[str]]) -> None:
        while True:
            await asyncio.sleep(interval_s)
            try:
                for head in await self._store.heads(run_ids()):
                    self._store.changes.offer(head)
            except Unavailable:
                await asyncio.sleep(1)
            except Exception:
                logger.exception("Cannot poll for changes to runs")
                await asyncio.sleep(1)


def _payloads(heads: Sequence[Head]) -> Iterator[str]:
    for start in range(0, len(heads), _HEADS_PER_NOTIFICATION):
        yield json.dumps([astuple(head) for head in heads[start : start + _HEADS_PER_NOTIFICATION]])
