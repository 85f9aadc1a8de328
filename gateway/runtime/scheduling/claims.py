"""Which gateway has which run, and who is next in the queue. These queries span all tenants."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence

import sqlalchemy as sql

from citewell import v1 as pb

from ..store.changes import NOBODY, Head
from ..store.store import Store
from ..store.tables import runs, unindexed
from ..store.transactions import HEAD
from .presence import Presence

_IS_QUEUED = (runs.c.executor == NOBODY) & (runs.c.state == pb.RUN_STATE_QUEUED)
# Unlike IS NOT NULL, a comparison makes both databases use the index.
_HAS_EXECUTOR = runs.c.executor > ""
_MOST_AT_ONCE = 1000
# Each sweep runs these, and building a statement costs more than running it.
_EXECUTORS = sql.select(runs.c.executor).where(_HAS_EXECUTOR).distinct()
_HELD_BY = HEAD.where(runs.c.executor == sql.bindparam("executor"))


class Claims:
    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        self._turns = Turns()

    async def executors(self) -> set[str]:
        """Those that have runs, and NOBODY if a run needs one."""
        return await self._database.read(lambda connection: set(connection.scalars(_EXECUTORS)))

    async def held_by(self, executor: str) -> list[Head]:
        return await self._heads(_HELD_BY, executor=executor)

    async def interrupted(self) -> list[Head]:
        """The runs that need an executor to go on with them, or to tidy up after them."""
        query = HEAD.where(runs.c.executor == NOBODY, runs.c.state != pb.RUN_STATE_QUEUED)
        return await self._heads(query.order_by(runs.c.state, runs.c.create_time_us).limit(_MOST_AT_ONCE))

    async def queue_lengths(self) -> Counter[str]:
        return await self._count_by_tenant(_IS_QUEUED)

    async def runs_going(self) -> Counter[str]:
        return await self._count_by_tenant(_HAS_EXECUTOR & (runs.c.executor != NOBODY))

    async def next_in_line(self, count: int) -> list[Head]:
        place = sql.func.row_number().over(partition_by=runs.c.tenant, order_by=(runs.c.create_time_us, runs.c.id))
        line = HEAD.add_columns(runs.c.create_time_us, place.label("place")).where(_IS_QUEUED).subquery()
        firsts = sql.select(*(line.c[column.name] for column in HEAD.selected_columns)).where(line.c.place <= count)
        waiting = await self._heads(firsts.order_by(line.c.create_time_us))
        return self._turns.pick(waiting, await self.runs_going() if len(waiting) > count else {}, count)

    async def take(
        self, wanted: Sequence[Head], executor: str, also: Callable[[sql.Connection, pb.ResearchRun], bool]
    ) -> list[tuple[Head, pb.ResearchRun, bool]]:
        """Claims those of the runs that have not changed since. `also` shares the transaction; its result is kept."""
        versions = {head.run_id: head.version for head in wanted}

        def work(connection: sql.Connection) -> list[tuple[Head, pb.ResearchRun, bool]]:
            lock = (
                sql.select(runs.c.id, runs.c.version).where(runs.c.id.in_(versions)).with_for_update(skip_locked=True)
            )
            unchanged = [id_ for id_, version in connection.execute(lock) if version == versions[id_]]
            claim = runs.update().where(runs.c.id.in_(unchanged))
            claim = claim.values(executor=executor, claims=runs.c.claims + 1, version=runs.c.version + 1)
            rows = connection.execute(claim.returning(*HEAD.selected_columns, runs.c.run)).all() if unchanged else []
            taken = [(Head(*head), pb.ResearchRun.FromString(run)) for *head, run in rows]
            return [(head, run, also(connection, run)) for head, run in taken]

        taken = await self._database.write(work)
        for head, _, _ in taken:
            self._store.changes.publish(head)
        return taken

    async def give_up(self, executor: str, run_ids: Collection[str] | None = None) -> None:
        """Leaves some or all of this gateway's runs to any other."""
        await self._free(lambda connection: _free(connection, executor, run_ids))

    async def bury(self, executor: str, presence: Presence) -> int:
        """Frees a dead gateway's runs, and returns their number."""
        return await self._free(
            lambda connection: _free(connection, executor, None) if presence.evict(connection, executor) else []
        )

    async def _free(self, work: Callable[[sql.Connection], list[Head]]) -> int:
        heads = await self._database.write(work)
        for head in heads:
            self._store.changes.publish(head)
        return len(heads)

    async def _heads(self, query: sql.Executable, **values: object) -> list[Head]:
        return await self._database.read(lambda connection: [Head(*row) for row in connection.execute(query, values)])

    async def _count_by_tenant(self, condition: sql.ColumnElement[bool]) -> Counter[str]:
        tenant = unindexed(runs.c.tenant)
        query = sql.select(tenant, sql.func.count()).where(condition).group_by(tenant)
        rows = await self._database.read(lambda connection: connection.execute(query).all())
        return Counter({row[0]: row[1] for row in rows})


def _free(connection: sql.Connection, executor: str, run_ids: Collection[str] | None) -> list[Head]:
    free = runs.update().where(runs.c.executor == executor).values(executor=NOBODY, version=runs.c.version + 1)
    if run_ids is not None:
        free = free.where(runs.c.id.in_(run_ids))
    return [Head(*row) for row in connection.execute(free.returning(*HEAD.selected_columns))]


class Turns:
    """A free slot goes to the tenant with the fewest runs going; among equals, to the one served longest ago."""

    def __init__(self) -> None:
        self._served: dict[str, int] = {}
        self._clock = itertools.count(1)

    def pick(self, oldest_first: Sequence[Head], running: Mapping[str, int], count: int) -> list[Head]:
        lines: dict[str, deque[Head]] = defaultdict(deque)
        for head in oldest_first:
            lines[head.tenant].append(head)
        self._served = {tenant: self._served.get(tenant, 0) for tenant in lines}
        going, picked = Counter(running), list[Head]()
        while lines and len(picked) < count:
            tenant = min(lines, key=lambda each: (going[each], self._served[each]))
            picked.append(lines[tenant].popleft())
            going[tenant] += 1
            self._served[tenant] = next(self._clock)
            if not lines[tenant]:
                del lines[tenant]
        return picked
