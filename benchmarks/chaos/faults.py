"""What goes wrong. Each fault is mended before the next; the runs that it hit need not have ended."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from citewell._server.settings import SERVICES

from .cluster import Cluster, Member

# Longer than it takes a channel's pings to give a server up.
_SERVICE_FREEZE_S = 24
_LONGEST_WAIT_S = 60


@dataclass(frozen=True)
class Blow:
    kind: str
    victim: str
    time: float


class Faults:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.blows: list[Blow] = []
        self._cluster, self._random = cluster, random.Random(seed)
        # Those that hold state or stream come first, so that a short trial has them.
        self._roles = [*sorted(set(SERVICES) - {"search", "reporting", "analysis"}), "analysis", "reporting", "search"]
        self._service_faults = 0

    def schedule(self, count: int) -> list[Callable[[], Awaitable[None]]]:
        """Every kind once in each ten, in the seed's order."""
        kinds = [
            self.kill_gateway,
            self.freeze_gateway,
            self.freeze_gateway_in_transaction,
            self.stop_gateway,
            self.kill_service,
            self.freeze_service,
            self.stop_service,
            self.restart_database,
            self.crash_database,
            self.drop_connections,
        ]
        chosen = []
        while len(chosen) < count:
            chosen += self._random.sample(kinds, len(kinds))
        return chosen[:count]

    async def kill_gateway(self) -> None:
        victim = await self._busy_gateway()
        self._note("kill", victim.label)
        victim.server.kill()
        await self._until_relieved(victim)
        await self._cluster.replace(victim)

    async def freeze_gateway(self) -> None:
        victim = await self._busy_gateway()
        self._note("freeze", victim.label)
        victim.freeze()
        await self._thaw_once_relieved(victim)

    async def freeze_gateway_in_transaction(self) -> None:
        """Holds the victim's rows until it waits for one, freezes it, and lets it have the lock."""
        waiting = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid)) AND application_name IN "
        waiting += "(SELECT session FROM ledger WHERE member = %s)"
        victim = await self._busy_gateway()
        async with await self._cluster.connect() as holder, asyncio.timeout(_LONGEST_WAIT_S):
            run_ids = await self._cluster.runs_of(victim)
            live = await holder.execute(
                "SELECT 1 FROM gateway_runs WHERE id = ANY(%s) AND state < 3 FOR UPDATE", [run_ids]
            )
            while live.rowcount and not await self._cluster.query(waiting, holder.info.backend_pid, victim.label):
                await asyncio.sleep(0.05)
            self._note("freeze in a transaction" if live.rowcount else "freeze", victim.label)
            victim.freeze()
        await self._thaw_once_relieved(victim)

    async def stop_gateway(self) -> None:
        await self._stop(await self._busy_gateway())

    async def kill_service(self) -> None:
        victim = self._service()
        self._note("kill", victim.label)
        await self._cluster.replace(victim)

    async def freeze_service(self) -> None:
        victim = self._service()
        self._note("freeze", victim.label)
        victim.freeze()
        await asyncio.sleep(_SERVICE_FREEZE_S)
        victim.thaw()

    async def stop_service(self) -> None:
        await self._stop(self._service())

    async def restart_database(self, *, crash: bool = False) -> None:
        self._note("crash" if crash else "restart", "database")
        await asyncio.to_thread(self._cluster.postgres.stop, crash=crash)
        await asyncio.sleep(self._random.uniform(1, 4))
        await asyncio.to_thread(self._cluster.postgres.start)

    async def crash_database(self) -> None:
        await self.restart_database(crash=True)

    async def drop_connections(self) -> None:
        self._note("drop", "all connections")
        for _ in range(4):
            for proxy in (self._cluster.database_proxy, *(member.proxy for member in self._cluster.members)):
                proxy.cut()
            await asyncio.sleep(self._random.uniform(0.2, 1))

    async def _stop(self, victim: Member) -> None:
        self._note("SIGTERM", victim.label)
        if code := await asyncio.to_thread(victim.server.stop):
            raise RuntimeError(f"{victim.label} answered SIGTERM with exit code {code}.")
        await self._cluster.replace(victim)

    async def _busy_gateway(self) -> Member:
        gateways = self._random.sample(self._cluster.gateways, len(self._cluster.gateways))
        loads = [len(await self._cluster.runs_of(gateway)) for gateway in gateways]
        return gateways[loads.index(max(loads))]

    def _service(self) -> Member:
        self._service_faults += 1
        return self._random.choice(self._cluster.of_role(self._roles[-self._service_faults % len(self._roles)]))

    async def _until_relieved(self, gateway: Member) -> None:
        async with asyncio.timeout(_LONGEST_WAIT_S):
            while await self._cluster.runs_of(gateway):
                await asyncio.sleep(0.25)

    async def _thaw_once_relieved(self, gateway: Member) -> None:
        """It wakes while others work on its runs, which is when it could do harm."""
        await self._until_relieved(gateway)
        await asyncio.sleep(self._random.uniform(0.5, 2))
        gateway.thaw()

    def _note(self, kind: str, victim: str) -> None:
        self.blows.append(Blow(kind, victim, time.time()))
        print(f"{time.strftime('%H:%M:%S')} {kind}: {victim}", flush=True)
