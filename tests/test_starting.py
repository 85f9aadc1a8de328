"""A server that cannot start says why."""

import socket
import tempfile

import pytest

from citewell._server.database import database_url
from citewell._server.rpc.serving import serve
from citewell._server.settings import GATEWAY, Settings
from citewell.errors import FailedPrecondition, InvalidArgument


@pytest.mark.parametrize("rest", ["me:hush/db", "me:x@hush@db/x", "me:x@y:hush@db:5432/x"])
def test_a_malformed_database_url_is_named_and_its_password_is_not(rest):
    with pytest.raises(InvalidArgument, match="CITEWELL_DATABASE_URL") as raised:
        database_url(Settings.load(database_url=f"postgresql://{rest}"), GATEWAY)
    assert "hush" not in raised.value.message


def test_a_home_under_an_unknown_user_is_named():
    with pytest.raises(InvalidArgument, match="CITEWELL_HOME: must be given in full"):
        Settings.load(home="~no-such-user/data")


def test_variables_are_read_in_any_letter_case_and_an_empty_one_is_unset(monkeypatch):
    for name, value in {"citewell_resume_runs": "Watched", "CITEWELL_STOP_GRACE_S": "", "CITEWELL_PORT": "x"}.items():
        monkeypatch.setenv(name, value)
    settings = Settings.load()
    assert (settings.resume_runs, settings.stop_grace_s) == ("watched", 10)


async def test_a_socket_is_taken_from_a_dead_server_but_not_from_a_running_one():
    settings = Settings.load(stop_grace_s=0)
    with tempfile.TemporaryDirectory() as folder:
        with socket.socket(socket.AF_UNIX) as dead:
            dead.bind(f"{folder}/socket")
        async with serve([], f"unix:{folder}/socket", settings) as address:
            with pytest.raises(FailedPrecondition, match="in use"):
                async with serve([], address, settings):
                    pass
