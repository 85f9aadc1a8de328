"""The manual's SQL, run as the administrator of a managed PostgreSQL, who is no superuser."""

import re
import uuid

import psycopg

from citewell._cli import main
from tests.setup.helpers import ROOT
from tests.support.postgres import postgres_server  # noqa: F401


def test_the_manuals_sql_gives_a_database_that_citewell_can_use(postgres_server, monkeypatch):  # noqa: F811
    def url(user, database):
        return psycopg.conninfo.make_conninfo(postgres_server.url(database), user=user)

    # This server is shared, and its superuser is called citewell.
    owner, administrator = (f"{role}_{uuid.uuid4().hex}" for role in ("owner", "administrator"))
    script = re.search(r"(?s)```sql\n(.*?)```", (ROOT / "docs" / "kubernetes.md").read_text())[1]
    with psycopg.connect(postgres_server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {administrator} LOGIN CREATEDB CREATEROLE")
    with psycopg.connect(url(administrator, "postgres"), autocommit=True) as connection:
        for statement in script.replace("citewell", owner).splitlines():
            connection.execute(statement)

    monkeypatch.setenv("CITEWELL_DATABASE_URL", postgres_server.url(owner).replace("//citewell@", f"//{owner}@"))
    assert main(["migrate"]) == 0
    with psycopg.connect(url(owner, owner)) as connection:
        owners = connection.execute("SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = 'public'")
        assert owners.fetchall() == [(owner,)]
