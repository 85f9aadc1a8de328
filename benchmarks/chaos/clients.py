"""Callers as the manual describes them: they resend a request id, and go on watching at another gateway."""

import asyncio
import random
import time
from dataclasses import dataclass, field

import grpc

from citewell import v1 as pb

from .author import Author, question
from .cluster import Cluster, Member

_RETRIED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


@dataclass
class Case:
    """One run, and what its two watchers saw."""

    number: int
    to_cancel: bool
    seen: tuple[list[pb.Event], list[pb.Event]] = field(default_factory=lambda: ([], []))
    accepted: asyncio.Event = field(default_factory=asyncio.Event)
    reconnects: int = 0
    cancel_s: float | None = None

    @property
    def run_id(self) -> str:
        return self.seen[0][0].run_id


class Clients:
    def __init__(self, cluster: Cluster, author: Author, base: str, seed: int) -> None:
        self.cases: list[Case] = []
        self._cluster, self._author, self._base, self._random = cluster, author, base, random.Random(seed)

    async def ask_and_cancel(self) -> None:
        """The time runs from the call until both watchers have the last event and the model's request is closed."""
        case = self.new_case(to_cancel=True)
        self._author.stalled.add(case.number)
        watching = asyncio.create_task(self.see_through(case))
        await case.accepted.wait()
        while not (payments := self._author.payments.get(case.number)) or not all(case.seen):
            await asyncio.sleep(0.05)
        others = [each for each in self._cluster.gateways if case.run_id not in await self._cluster.runs_of(each)]
        began = time.monotonic()
        while not await self._cancel(self._random.choice(others), case):
            await asyncio.sleep(0.1)
        await watching
        while not all(payment.request.disconnected.is_set() for payment in payments):
            await asyncio.sleep(0.01)
        case.cancel_s = time.monotonic() - began

    def new_case(self, *, to_cancel: bool = False) -> Case:
        self.cases.append(Case(len(self.cases), to_cancel))
        return self.cases[-1]

    async def _cancel(self, gateway: Member, case: Case) -> bool:
        try:
            await gateway.client.stub.Cancel(pb.CancelRequest(run_id=case.run_id))
        except grpc.aio.AioRpcError as failure:
            if failure.code() not in _RETRIED:
                raise
            return False
        return True

    async def see_through(self, case: Case) -> None:
        async def watch_as_well() -> None:
            await case.accepted.wait()
            await self._follow(case, case.seen[1])

        await asyncio.gather(self._follow(case, case.seen[0]), watch_as_well())

    async def _follow(self, case: Case, seen: list[pb.Event]) -> None:
        while True:
            stub = self._random.choice(self._cluster.gateways).client.stub
            if case.accepted.is_set():
                call = stub.Watch(pb.WatchRequest(run_id=case.run_id, after_sequence=seen[-1].sequence if seen else 0))
            else:
                call = stub.Run(self._request(case))
            try:
                async for response in call:
                    seen.append(response.event)
                    case.accepted.set()
                return
            except grpc.aio.AioRpcError as failure:
                if failure.code() not in _RETRIED:
                    raise
                case.reconnects += 1
                await asyncio.sleep(0.2)

    def _request(self, case: Case) -> pb.RunRequest:
        return pb.RunRequest(
            question=question(case.number),
            request_id=f"case-{case.number}",
            scope=pb.Scope(knowledge_bases=[self._base]),
            limits=pb.Limits(max_rounds=1),
        )
