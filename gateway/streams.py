"""A run's events as a stream: the stored ones, then the new ones."""

from collections.abc import AsyncGenerator

from citewell import v1 as pb
from citewell.errors import NotFound, Unavailable

from .executor import Executor
from .store import Store


class Streams:
    def __init__(self, store: Store, executor: Executor) -> None:
        self._store, self._executor = store, executor
        self._draining = False

    def drain(self) -> None:
        """Ends every open stream, so that its caller goes on at another gateway."""
        self._draining = True
        self._executor.drain()
        self._store.changes.wake_all()

    async def events(self, run_id: str, seen: int) -> AsyncGenerator[pb.Event, None]:
        async with self._store.following(run_id) as news:
            self._executor.look_after(news.head)
            while True:
                head = await news.until(lambda latest: latest.last_sequence > seen or latest.ended or self._draining)  # noqa: B023
                if head.ended and seen >= head.last_sequence:
                    return
                if not head.ended:
                    self.refuse_if_draining()
                if not (events := await self._store.events(run_id, seen)):
                    raise NotFound(f"Run {run_id} has been deleted.", reason="RUN_NOT_FOUND")
                for event in events:
                    yield event
                    seen = event.sequence
                    if event.kind == pb.EVENT_KIND_FINISHED:
                        return

    def refuse_if_draining(self) -> None:
        if self._draining:
            raise Unavailable("The gateway is stopping; call again. Runs are kept.", reason="GATEWAY_STOPPING")
