"""PostgreSQL, three gateways and two replicas of each service: real processes, each behind a proxy."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg

from citewell._server.auth.service_key import new_service_key
from citewell._server.settings import GATEWAY, SERVICES
from tests.support.postgres import PostgresServer, find_programs
from tests.support.proxy import Proxy
from tests.support.suite import Gateway, Server, gateway_at

GATEWAYS, REPLICAS = 3, 2

# Workflows are deleted when a run ends, so triggers note each claim, finished step and resumed child.
_LEDGER = """
CREATE TABLE ledger (kind text, run_id text, name text, member text DEFAULT current_setting('chaos.member', true),
    session text DEFAULT current_setting('application_name'),
    time float DEFAULT extract(epoch FROM clock_timestamp()));
CREATE FUNCTION enter() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE new_row jsonb := to_jsonb(NEW); BEGIN
    INSERT INTO ledger (kind, run_id, name)
        VALUES (TG_NAME, split_part(new_row ->> TG_ARGV[0], ':', 1), new_row ->> TG_ARGV[1]);
    RETURN NULL;
END $$;
CREATE TRIGGER claim AFTER UPDATE ON gateway_runs FOR EACH ROW
    WHEN (NEW.claims > OLD.claims) EXECUTE FUNCTION enter('id', 'executor');
CREATE TRIGGER step AFTER INSERT ON gateway_workflows.operation_outputs FOR EACH ROW
    EXECUTE FUNCTION enter('workflow_uuid', 'function_name');
CREATE TRIGGER child AFTER UPDATE ON gateway_workflows.workflow_status FOR EACH ROW
    WHEN (NEW.name = 'child' AND OLD.status <> 'PENDING' AND NEW.status = 'PENDING')
    EXECUTE FUNCTION enter('workflow_uuid', 'workflow_uuid');
"""


@dataclass(eq=False)
class Member:
    """A replica, which keeps its address when it is started again."""

    role: str
    number: int
    address: str
    proxy: Proxy
    starts: int = 0
    server: Server = field(init=False)
    client: Gateway = field(init=False)

    @property
    def label(self) -> str:
        return f"{self.role}-{self.number}.{self.starts}"

    def freeze(self) -> None:
        self.server.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.server.process.send_signal(signal.SIGCONT)


class Cluster:
    def __init__(
        self, folder: Path, postgres: PostgresServer, database_proxy: Proxy, members: list[Member], variables: dict
    ) -> None:
        self.postgres, self.database_proxy, self.members = postgres, database_proxy, members
        self.gateways = self.of_role(GATEWAY)
        self.folder, self._variables = folder, {"CITEWELL_SERVICE_KEY": new_service_key(), **variables}

    def of_role(self, role: str) -> list[Member]:
        return [member for member in self.members if member.role == role]

    def launch(self, member: Member) -> None:
        """With an empty home, as a new pod has."""
        member.starts += 1
        wiring = {
            f"CITEWELL_{role.upper()}_ADDRESS": ",".join(replica.proxy.address for replica in self.of_role(role))
            for role in SERVICES
        }
        signature = quote(f"-c chaos.member={member.label}")
        member.server = Server(
            member.role,
            member.address,
            CITEWELL_HOME=str(self.folder / member.label),
            CITEWELL_DATABASE_URL=f"postgresql://citewell@{self.database_proxy.address}/postgres?options={signature}",
            **wiring,
            **self._variables,
        )

    def retire(self, member: Member) -> None:
        member.server.kill()
        (self.folder / f"{member.label}.log").write_text(member.server.output)
        member.server.__exit__()

    async def replace(self, member: Member) -> None:
        self.retire(member)
        self.launch(member)
        await member.server.started()

    async def connect(self, **options: Any) -> psycopg.AsyncConnection:
        return await psycopg.AsyncConnection.connect(self.postgres.url("postgres"), **options)

    async def query(self, statement: str, *values: object) -> list[tuple]:
        async with await self.connect(autocommit=True) as connection:
            cursor = await connection.execute(statement, values or None)
            return await cursor.fetchall() if cursor.description else []

    async def runs_of(self, gateway: Member) -> list[str]:
        """The unfinished runs that a gateway has."""
        mine = "SELECT session FROM ledger WHERE member = %s"
        rows = await self.query(f"SELECT id FROM gateway_runs WHERE state < 3 AND executor IN ({mine})", gateway.label)
        return [run_id for (run_id,) in rows]


@asynccontextmanager
async def open_cluster(folder: Path, variables: dict[str, str]) -> AsyncIterator[Cluster]:
    """Logs are left in the folder."""
    if (programs := find_programs()) is None:
        raise SystemExit("No PostgreSQL found; put initdb on PATH or name its folder in CITEWELL_TEST_POSTGRES_BIN.")
    async with AsyncExitStack() as stack:
        postgres = await asyncio.to_thread(PostgresServer, programs)
        stack.callback(postgres.destroy)
        database_proxy = await stack.enter_async_context(Proxy(postgres.socket))
        members = []
        for role in (*SERVICES, GATEWAY):
            for number in range(1, (GATEWAYS if role == GATEWAY else REPLICAS) + 1):
                # A port could be given to another program while its member is down.
                path = f"{folder}/{role}-{number}"
                members.append(Member(role, number, f"unix:{path}", await stack.enter_async_context(Proxy(path))))
        cluster = Cluster(folder, postgres, database_proxy, members, variables)
        for member in members:
            cluster.launch(member)
            stack.callback(cluster.retire, member)
        for member in members:
            await member.server.started()
        for gateway in cluster.gateways:
            gateway.client = await stack.enter_async_context(gateway_at(gateway.proxy.address))
        await cluster.query(_LEDGER)
        yield cluster
