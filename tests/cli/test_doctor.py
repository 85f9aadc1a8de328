"""`citewell doctor` against loopback servers with each kind of fault."""

import asyncio
import json
import socket
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest
import sqlalchemy as sql

from citewell._cli import main
from citewell._server.auth.keys import hash_of
from tests.support import certificates
from tests.support.postgres import postgres_server, postgres_url  # noqa: F401
from tests.support.scripted_model import API_KEY, Fault, Hang, ScriptedModel
from tests.support.suite import Server
from tests.support.web import Site, status
from tests.support.web_providers import KEY, serve_providers


@pytest.fixture
def doctor(monkeypatch, capsys):
    """Gives each check's name with its line."""

    def run(*words, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"CITEWELL_{name.removeprefix('CITEWELL_')}", str(value))
        capsys.readouterr()
        code = main(["doctor", "--json", "--timeout", "60", *words])
        checks = (printed := json.loads(capsys.readouterr().out))["checks"]
        faults = [check for check in checks if check["status"] == "fault"]
        assert (code, printed["ok"]) == (bool(faults), not faults) and all(check["remedy"] for check in faults)
        return {check["name"]: "{status}: {detail} {remedy}".format(**check) for check in checks}

    return run


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def says(line, *parts):
    return all(part in line for part in parts)


def test_a_fresh_machine_has_no_fault_and_nothing_is_created(doctor, home):
    lines = doctor()
    assert says(lines["database"], "ok:", "no data yet") and lines["model default"].startswith("note:")
    assert not any(line.startswith("fault") for line in lines.values()) and not home.exists()


def test_a_wrong_setting_is_one_fault_and_a_slip_is_noticed(doctor):
    assert "Did you mean CITEWELL_LLM_MODEL?" in doctor("--only", "settings", LLM_MODLE="x")["settings"]
    lines = doctor("--only", "search", SEARXNG_URL="localhost:8080")
    assert says(lines["search"], "fault:", "CITEWELL_SEARXNG_URL")
    assert doctor()["search"].startswith("note: Not checked")


def test_each_profile_is_asked(doctor, closed_port):
    replies = {
        "scripted": {"ready": True},
        "locked": Fault(401, f"Incorrect API key provided: {API_KEY}"),
        "unknown": Fault(404, "The model `unknown` does not exist", "model_not_found"),
        "chatty": "Certainly!",
    }
    variables = {f"LLM_PROFILE_{name.upper()}_MODEL": name for name in list(replies)[1:]}
    variables |= {"LLM_PROFILE_DOWN_BASE_URL": f"http://127.0.0.1:{closed_port}/v1"}
    with ScriptedModel(lambda request: replies[request.model]) as model:
        variables |= model.env | model.embedding_env
        lines = doctor("--only", "model", LLM_PROFILES="locked,unknown,chatty,down", **variables)
        assert "scripted=INPUT/OUTPUT" in doctor("--only", "model", MAX_RUN_COST=1, LLM_PROFILES="")["model default"]
        model.script = Hang()
        assert (
            "No answer within 0.2 s" in doctor("--only", "model", "--timeout", "0.2", MAX_RUN_COST="")["model default"]
        )
    assert lines["model default"].startswith("ok:") and "64 numbers" in lines["model embedding"]
    assert says(lines["model locked"], "fault:", "CITEWELL_LLM_API_KEY") and API_KEY not in str(lines)
    assert says(lines["model unknown"], "fault:", "CITEWELL_LLM_PROFILE_UNKNOWN_MODEL")
    assert says(lines["model chatty"], "fault:", "JSON")
    assert says(lines["model down"], "fault:", "CITEWELL_LLM_PROFILE_DOWN_BASE_URL")


def test_each_provider_is_asked(doctor, closed_port):
    with Site() as site:
        variables = serve_providers(site, site.documents, "tavily", "exa", searxng=status(403), serper=status(401))
        lines = doctor("--only", "search", **variables | {"CITEWELL_EXA_URL": f"http://127.0.0.1:{closed_port}"})
    assert lines["search tavily"].startswith("ok:") and KEY not in str(lines)
    assert says(lines["search searxng"], "fault:", "search.formats")
    assert says(lines["search serper"], "fault:", "CITEWELL_SERPER_API_KEY")
    assert says(lines["search exa"], "fault:", "CITEWELL_EXA_URL")


def test_embedded_data_is_only_read(doctor, home):
    assert main(["migrate"]) == 0
    assert "the format is current" in doctor("--only", "database")["database"]
    for version, words in ((1, ("note:", "citewell migrate")), (99, ("fault:", "format 99"))):
        with closing(sqlite3.connect(home / "gateway.db")) as connection, connection:
            connection.execute("UPDATE citewell_formats SET version = ?", [version])
        before = {path: path.read_bytes() for path in home.iterdir()}
        assert says(doctor("--only", "database")["database"], *words)
        assert before == {path: path.read_bytes() for path in home.iterdir()}
    (home / "gateway.db").write_text("not a database " * 100)
    assert says(doctor("--only", "database")["database"], "fault:", "backup")


@pytest.mark.parametrize(("password", "advice"), [("hunter22", "Start the server"), ("hun@ter22", "%40")])
def test_a_database_that_is_down_shows_no_password(doctor, closed_port, password, advice):
    line = doctor("--only", "database", DATABASE_URL=f"postgresql://me:{password}@127.0.0.1:{closed_port}/db")[
        "database"
    ]
    assert says(line, "fault:", advice) and "ter22" not in line


def test_postgresql_is_only_read(doctor, postgres_url):  # noqa: F811
    assert says(doctor("--only", "database", DATABASE_URL=postgres_url)["database"], "PostgreSQL 1", "no data yet")
    url = sql.make_url(postgres_url).set(drivername="postgresql+psycopg")
    assert not sql.inspect(sql.create_engine(url, poolclass=sql.NullPool)).get_table_names()
    assert main(["migrate"]) == 0
    assert "the format is current" in doctor("--only", "database")["database"]
    assert (
        "CREATE DATABASE"
        in doctor("--only", "database", DATABASE_URL=postgres_url.replace(url.database, "gone"))["database"]
    )


def test_certificates_and_fonts(doctor, tmp_path, monkeypatch):
    authority = certificates.Authority(tmp_path)
    (certificate, key), (_, other_key) = authority.issue("gateway"), authority.issue("other")
    assert "note: It expires on" in doctor("--only", "tls", TLS_CERT_FILE=certificate, TLS_KEY_FILE=key)["tls"]
    assert "do not belong together" in doctor("--only", "tls", TLS_KEY_FILE=other_key)["tls"]

    class LastWeek(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - timedelta(days=7)

    monkeypatch.setattr(certificates, "datetime", LastWeek)
    authority.issue("gateway")
    assert "fault: It expired on" in doctor("--only", "tls", TLS_KEY_FILE=key)["tls"]
    assert says(doctor("--only", "fonts", FONT_FOLDER=tmp_path)["fonts"], "note:", "Chinese", "fonts-noto-cjk")


def test_a_gateway_that_is_down(doctor, closed_port):
    assert says(doctor("--only", "server", SERVER=f"127.0.0.1:{closed_port}")["server"], "fault:", "citewell serve")


@pytest.mark.slow
async def test_a_gateway_that_wants_a_key(doctor):
    key = "cw_" + "k" * 40
    with Server(CITEWELL_API_KEY_HASHES=f"acme:{hash_of(key)}") as server:
        words = ("--only", "server", "--server", await server.started())
        assert says((await asyncio.to_thread(doctor, *words))["server"], "fault:", "CITEWELL_API_KEY")
        assert (await asyncio.to_thread(doctor, *words, API_KEY=key))["server"].startswith("ok:")
