import subprocess
import sys

import pytest

from citewell import v1 as pb
from citewell._server.llm import ModelMisconfigured, Role, unused_endpoints
from citewell._server.llm.settings import load_profiles
from citewell.errors import InvalidArgument
from tests.llm.calls import ask
from tests.support.scripted_model import API_KEY, ScriptedModel


def profile(name):
    return pb.CallOptions(model_profile=name)


async def test_without_a_model_or_with_the_local_profile_there_is_no_session(connect):
    assert await connect(options=profile("local")) is None
    assert await connect(model="") is None


async def test_a_role_or_a_profile_can_have_its_own_model(model, connect):
    await ask(await connect(Role.WRITING, model_writing="large", profiles="Fast, ", profile_fast_model="small"))
    await ask(await connect(Role.INTENT))
    await ask(await connect(Role.WRITING, profile("fast")))
    assert [request.model for request in model.requests] == ["large", "scripted", "small"]
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {API_KEY}"}


async def test_no_server_is_shown_anothers_credentials(connect, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nauthorization: Bearer private")
    with ScriptedModel({"city": "Rome"}) as other:
        assert await ask(await connect(options=profile("b"), profiles="b", profile_b_base_url=other.url)) == "Rome"

    headers = other.requests[0].headers
    assert "authorization" not in headers and "private" not in str(headers)


def test_a_model_without_a_url_goes_to_openai_only_with_a_key(monkeypatch):
    monkeypatch.setenv("CITEWELL_LLM_MODEL", "some-model")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(InvalidArgument, match="CITEWELL_LLM_BASE_URL"):
        load_profiles()

    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine")
    assert load_profiles()["default"].key == "sk-mine"


async def test_values_as_people_paste_them_work(model, connect):
    await ask(await connect(base_url=f" {model.url}/chat/completions/", api_key="sk-1\r\n", model="big "))
    (request,) = model.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-1")
    assert request.model == "big"


async def test_the_extra_body_adds_and_removes_fields(model, connect):
    await ask(await connect(extra_body='{"enable_thinking": false, "temperature": null}'))
    assert model.requests[0].body["enable_thinking"] is False
    assert "temperature" not in model.requests[0].body


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("base_url", "localhost:11434"),
        ("base_url", "http://me:secret@127.0.0.1/v1"),
        ("api_key", "“secret”"),
        ("extra_body", "{secret}"),
        ("timeout_s", "soon"),
        ("reasoning_effort_writing", "hard"),
        ("profiles", "local"),
        ("profile_fast_tenants", "acme;secret"),
        ("profile_fast_tenants", ","),
        ("profile_fast_concurrency", "0"),
    ],
)
async def test_a_bad_value_is_reported_by_its_variable_alone(connect, name, value):
    with pytest.raises(InvalidArgument, match=f"CITEWELL_LLM_{name.upper()}") as raised:
        await connect(**{"profiles": "fast", "profile_fast_model": "small", name: value})
    assert "secret" not in raised.value.message


async def test_an_unusable_proxy_is_named_and_a_local_model_does_without_it(model, connect, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "odd://me:secret@127.0.0.1:1")
    assert await ask(await connect()) == "Paris"

    # Another loopback address stands for a model elsewhere.
    with pytest.raises(ModelMisconfigured, match="ALL_PROXY") as raised:
        await ask(await connect(base_url=model.url.replace("127.0.0.1", "127.0.0.2")))
    assert "secret" not in raised.value.message


@pytest.mark.slow
def test_openai_is_loaded_by_the_first_call_and_off_the_event_loop(model):
    program = """
import asyncio, sys, threading
from citewell._server import llm
from citewell import v1

def on_import(event, arguments):
    if event == "import" and arguments[0] == "openai":
        print("on the loop" if threading.current_thread() is threading.main_thread() else "off the loop")

async def main():
    async with llm.open_models() as models:
        session = models.session(llm.Role.WRITING, v1.CallOptions())
        print("loaded" if "openai" in sys.modules else "not loaded")
        [piece async for piece in session.stream("Write.", "Go.", max_tokens=9)]

sys.addaudithook(on_import)
asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout.splitlines(), done.stderr) == (["not loaded", "off the loop"], "")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("localhost:11434/v1", "must start with http://"),
        ("ftp://localhost/v1", "must start with http://"),
        ("http://localhost/v1?key=1", "after ?"),
        ("http://local host/v1", "a space"),
        ("http:///v1", "name a host"),
        ("http://[::1/v1", "malformed host"),
        ("http://localhost:114340/v1", "port from 1"),
    ],
)
def test_a_bad_url_is_told_its_own_cause(monkeypatch, url, cause):
    monkeypatch.setenv("CITEWELL_LLM_BASE_URL", url)
    with pytest.raises(InvalidArgument) as raised:
        load_profiles()
    assert cause in raised.value.message


def test_an_endpoint_without_a_model_is_named_to_those_who_would_use_it(monkeypatch):
    assert unused_endpoints("") == []
    monkeypatch.setenv("CITEWELL_LLM_API_KEY", "secret")
    monkeypatch.setenv("CITEWELL_LLM_PROFILES", "fast")
    monkeypatch.setenv("CITEWELL_LLM_PROFILE_FAST_MODEL", "small")
    [problem] = unused_endpoints("")
    assert problem.startswith("CITEWELL_LLM_API_KEY is set but CITEWELL_LLM_MODEL is not")
    assert unused_endpoints("local") == unused_endpoints("Fast") == unused_endpoints(None) == []
    monkeypatch.setenv("CITEWELL_EMBEDDING_BASE_URL", "http://127.0.0.1:1/v1")
    assert "CITEWELL_EMBEDDING_MODEL is not" in unused_endpoints(None)[0]
