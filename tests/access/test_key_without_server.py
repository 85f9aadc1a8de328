"""Without a server nothing checks a key, and the caller must not take the default tenant's data for the key's."""

import pytest

from citewell import AsyncClient, Client, errors
from tests.support.suite import run_command


@pytest.mark.parametrize("client", [Client, AsyncClient])
@pytest.mark.parametrize("server", [None, ""])
def test_a_client_refuses_a_key(client, server):
    with pytest.raises(errors.InvalidArgument, match="needs a server"):
        client(server, api_key="cw_key")


async def test_a_command_warns_of_a_key():
    listed = await run_command("runs", "list", CITEWELL_API_KEY="cw_key")
    assert listed.returncode == 0
    assert "CITEWELL_API_KEY is not used without --server" in listed.stderr
    assert "cw_key" not in listed.stderr


@pytest.mark.parametrize("client", [Client, AsyncClient])
def test_a_client_warns_of_a_key_in_the_environment(client, monkeypatch, recwarn):
    monkeypatch.setenv("CITEWELL_API_KEY", "cw_key")
    client(api_key="")
    client("127.0.0.1:1")
    assert not [each for each in recwarn if each.category is UserWarning]
    with pytest.warns(UserWarning, match="^CITEWELL_API_KEY is not used without a server"):
        client()
