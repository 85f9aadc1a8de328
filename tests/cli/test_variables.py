"""A mistyped setting is not passed over in silence."""

import json

import pytest

from citewell import Client
from citewell._admin.doctor.variables import known_variables
from citewell._client.variables import KNOWN, mistyped_variables
from tests.support.suite import Server, run_command

SLIP = "CITEWELL_LLM_MODLE is not a setting. Did you mean CITEWELL_LLM_MODEL?"


def test_the_list_in_client_variables_names_every_setting():
    assert {f"CITEWELL_{name}" for name in KNOWN} == known_variables()


@pytest.mark.slow
async def test_ask_warns_and_goes_on(server):
    result = await run_command("ask", "Why?", "-q", CITEWELL_LLM_MODLE="secret")
    assert (result.returncode, result.stderr) == (0, f"Warning: {SLIP}\n")


def test_serve_logs_it_in_the_format_asked_for():
    with Server("confidence", CITEWELL_LLM_MODLE="secret", CITEWELL_LOG_FORMAT="json") as server:
        assert server.address
        assert [json.loads(line)["message"] for line in server.output.splitlines()].count(SLIP) == 1


def test_a_python_client_warns(monkeypatch):
    monkeypatch.setenv("CITEWELL_LLM_MODLE", "secret")
    with pytest.warns(UserWarning) as warned:
        Client("").close()
    assert [str(each.message) for each in warned] == [SLIP]


def test_profiles_and_the_variables_of_kubernetes_and_compose_pass(monkeypatch):
    for name in ("LLM_PROFILE_A_MODEL", "SEARCH_PORT", "GATEWAY_SERVICE_HOST", "HTTP_PORT", "IMAGE_MODELS"):
        monkeypatch.setenv(f"CITEWELL_{name}", "1")
    assert mistyped_variables() == []


@pytest.mark.parametrize("setting", ["CITEWELL_LLM_MODEL", "CITEWELL_LLM_REASONING_EFFORT"])
def test_a_role_that_does_not_exist_is_told_the_roles(setting, monkeypatch):
    monkeypatch.setenv(f"{setting}_PLANNING", "low")
    roles = "INTENT, _ANALYSIS, _WRITING or _CHECKING"
    assert mistyped_variables() == [f"{setting}_PLANNING is not a setting. Did you mean {setting}_{roles}?"]
