"""Without a server nothing checks a key, and the caller must not take the default tenant's data for the key's."""

import pytest

from citewell import AsyncClient, Client, errors
from citewell._cli import main
from tests.support.suite import run_command


@pytest.mark.parametrize("client", [Client, AsyncClient])
@pytest.mark.parametrize("server", [None, ""])
def test_a_client_refuses_a_key(client, server):
    with pytest.raises(errors.InvalidArgument, match="needs a server"):
        client(server, api_key="cw_key")


@pytest.mark.parametrize("client", [Client, AsyncClient])
def test_a_client_refuses_a_key_in_the_environment(client, monkeypatch):
    monkeypatch.setenv("CITEWELL_API_KEY", "cw_key")
    client(api_key="")
    client("127.0.0.1:1")
    with pytest.raises(errors.InvalidArgument, match=r"^CITEWELL_API_KEY needs a server"):
        client()


def test_a_command_refuses_a_key_and_stores_nothing(tmp_path, home, monkeypatch, capsys):
    (tmp_path / "plans.md").write_text("Acme's plans.")
    monkeypatch.setenv("CITEWELL_API_KEY", "cw_key")
    assert main(["kb", "add", "plans", str(tmp_path / "plans.md")]) == 2
    told = capsys.readouterr().err
    assert "CITEWELL_API_KEY needs --server" in told and "cw_key" not in told
    assert not list(home.glob("*.db"))


@pytest.mark.slow
async def test_the_owner_of_a_home_needs_no_key_for_it(tmp_path):
    (tmp_path / "otters.md").write_text("Otters swim.")
    assert main(["keys", "create", "--tenant", "acme"]) == 0
    added = await run_command("kb", "add", "notes", tmp_path / "otters.md", CITEWELL_REQUIRE_AUTH="true")
    assert added.returncode == 0, added.stderr
    async with AsyncClient() as client:
        assert [base.name for base in await client.list_knowledge_bases()] == ["notes"]
