"""Requests in the shapes of openJiuwen DeepSearch's server, as its schemas and routers have them."""

import base64
import io
import json
import os
import re
import zipfile
from pathlib import Path

import pytest
import pytest_asyncio

from citewell._server.auth.keys import hash_of
from tests.http.helpers import KEYS, bearer, refusal
from tests.http.test_whole_suite import OTTERS, QUESTION, RUN, TEMPLATE, result_of
from tests.support.http import events_in, suite_with_http
from tests.support.scripted_model import API_KEY, ScriptedModel

pytestmark = pytest.mark.asyncio(loop_scope="module")

CONVERT = "/api/v1/agent/deepsearch/reports/convert"
OUTLINE = "# Fur\nHow sea otters keep warm.\n\n# Food\nHow sea otters find food.\n"
CALLERS_KEY = "sk-of-the-caller-0123456789"


@pytest.fixture(scope="module")
def model():
    """Its replies are of no use, so runs go on without it."""
    with ScriptedModel("{}") as server:
        yield server


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def http(module_environment, model):
    module_environment.setenv("CITEWELL_API_KEY_HASHES", ",".join(f"{who}:{hash_of(key)}" for who, key in KEYS.items()))
    profile = {"BASE_URL": model.url, "MODEL": "small", "API_KEY": API_KEY, "TENANTS": "acme", "ATTEMPTS": "1"}
    module_environment.setenv("CITEWELL_LLM_PROFILES", "own")
    for name, value in profile.items():
        module_environment.setenv(f"CITEWELL_LLM_PROFILE_OWN_{name}", value)
    async with suite_with_http() as door:
        door.http.headers.update(bearer("acme"))
        await door.http.post("/v1/knowledge-bases", json={"name": "otters"})
        await door.http.put("/v1/knowledge-bases/otters/documents/otters.md", content=OTTERS)
        yield door.http


@pytest.fixture(scope="module")
def shared_home(http):
    return Path(os.environ["CITEWELL_HOME"])


def turn(conversation, **changes):
    return {
        "space_id": "space",
        "conversation_id": conversation,
        "message": QUESTION,
        "workflow_human_in_the_loop": False,
        "info_collector_search_method": "local",
        "local_search_config": {"local_search_config_ids": ["otters"], "max_local_search_results": 5},
        "web_search_config": None,
        "llm_config": {},
        "template_id": -1,
        "interrupt_feedback": "",
        "tools": [],
    } | changes


async def chunks_of(http, conversation, **changes):
    response = await http.post(RUN, json=turn(conversation, **changes))
    assert response.status_code == 200, response.text
    return events_in(response.text)


async def run_of(http, chunks):
    return (await http.get(f"/v1/runs/{chunks[0]['run_id']}")).json()["run"]


def template(name, text=OUTLINE, **changes):
    file = {"file_name": "plan.md", "file_stream": base64.b64encode(text.encode()).decode(), "is_template": True}
    return file | {"space_id": "space", "template_name": name, "template_desc": "Otters", "llm_config": {}} | changes


@pytest.mark.slow
async def test_a_run_follows_a_stored_template_to_its_end_and_is_converted(http):
    stored = (await http.post(TEMPLATE, json=template("shape"))).json()
    assert (stored["code"], stored["msg"]) == (200, "success")
    chunks = await chunks_of(http, "whole", template_id=stored["template_id"], execution_method="hybrid")
    result = result_of(chunks)
    assert re.search("## Fur\n.*## Food\n", result["response_content"], re.DOTALL)
    places = {(chunk["agent"], chunk["section_idx"], chunk["plan_idx"], chunk["step_idx"]) for chunk in chunks}
    assert places >= {("info_collector", "1", "1", "1"), ("info_collector", "2", "1", "1"), ("end", "0", "0", "0")}

    text_alone = {"response_content": result["response_content"]}
    for sent, kind in ((result, "html"), (text_alone, "docx")):
        reply = (await http.post(CONVERT, json={"final_result": sent, "convert_type": kind})).json()
        assert (reply["code"], reply["msg"], reply["style_status"]) == (200, "success", "not_requested")
        bundle = zipfile.ZipFile(io.BytesIO(base64.b64decode(reply["convert_content"])))
        assert bundle.read("report_bundle/report.md").decode() == result["response_content"]
        file = bundle.read(f"report_bundle/report.{kind}")
        assert b"densest fur" in (
            file if kind == "html" else zipfile.ZipFile(io.BytesIO(file)).read("word/document.xml")
        )
        stranger = await http.post(CONVERT, json={"final_result": sent, "convert_type": kind}, headers=bearer("globex"))
        assert stranger.status_code in (400, 404)
    changed = result | {"response_content": result["response_content"] + "Sea otters fly."}
    assert (
        "`sync`" in (await http.post(CONVERT, json={"final_result": changed, "convert_type": "html"})).json()["detail"]
    )


@pytest.mark.slow
async def test_react_gives_a_short_answer_and_cancel_names_its_space(http):
    chunks = await chunks_of(http, "react", search_mode="react", message="What do sea otters keep warm with?")
    assert "fur" in result_of(chunks)["response_content"]
    assert (await run_of(http, chunks))["request"]["mode"] == "MODE_ANSWER"
    assert (await http.post(RUN, json=turn("react", interrupt_feedback="cancel"))).json()["space_id"] == "space"


@pytest.mark.slow
async def test_templates_are_replaced_updated_and_deleted_within_their_tenant_and_space(http):
    first, again, other = [
        (await http.post(TEMPLATE, json=template(name, text, space_id="desk"))).json()["template_id"]
        for name, text in (("报告", "# Old\nGone.\n\n# Older\nGone too.\n"), ("报告", OUTLINE), ("other", OUTLINE))
    ]
    assert first == again != other
    listed = (await http.get(f"{TEMPLATE}/desk")).json()["data"]
    assert [(each["template_id"], each["template_name"]) for each in listed] == [(other, "other"), (first, "报告")]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", listed[0]["create_time"])
    content = (await http.get(f"{TEMPLATE}/desk/{first}")).json()["template_content"]
    assert base64.b64decode(content).decode().startswith("# Fur")

    update = {"space_id": "desk", "template_id": first, "template_content": content, "template_name": "new"}
    for space, headers in (("desk", bearer("globex")), ("elsewhere", {})):
        assert (await http.get(f"{TEMPLATE}/{space}", headers=headers)).json()["data"] == []
        for refused in (
            await http.get(f"{TEMPLATE}/{space}/{first}", headers=headers),
            await http.delete(f"{TEMPLATE}/{space}/{first}", headers=headers),
            await http.put(TEMPLATE, json=update | {"space_id": space}, headers=headers),
            await http.post(RUN, json=turn("theft", space_id=space, template_id=first), headers=headers),
        ):
            assert refusal(refused) == (404, "TEMPLATE_NOT_FOUND")
    assert refusal(await http.put(TEMPLATE, json=update | {"template_name": "other"})) == (409, "TEMPLATE_NAME_TAKEN")
    assert (await http.put(TEMPLATE, json=update | {"template_content": " "})).status_code == 400
    assert (await http.post(TEMPLATE, json=template("报告", space_id="desk", file_stream="!"))).status_code == 400
    assert (await http.put(TEMPLATE, json=update)).json() == {"code": 200, "msg": "success", "template_id": first}
    assert (await http.delete(f"{TEMPLATE}/desk/{other}")).json() == {"code": 200, "msg": "success"}
    [left] = (await http.get("/v1/stored-templates?space=desk")).json()["templates"]
    assert (await http.get(f"/v1/stored-templates/{left['id']}?space=desk")).json()["template"]["name"] == "new"


@pytest.mark.parametrize("kind", [None, "general"])
async def test_llm_config_picks_the_tenants_profile_and_its_key_goes_nowhere(shared_home, http, model, kind, caplog):
    caplog.set_level("DEBUG", "citewell")
    entry = {"model_name": "small", "model_type": "openai", "base_url": f"{model.url}/", "api_key": CALLERS_KEY}
    config = {kind: entry} if kind else entry
    chunks = await chunks_of(http, f"model-{kind}", llm_config=config, outline_interaction_enabled=True)
    run = await run_of(http, chunks)
    assert run["request"]["model_profile"] == "own" and "llm_config" not in chunks[0]["content"]
    assert API_KEY in repr(model.requests) and CALLERS_KEY not in repr(model.requests)
    stored = b"".join(path.read_bytes() for path in shared_home.glob("gateway.*"))
    assert f"model-{kind}".encode() in stored and CALLERS_KEY.encode() not in stored
    assert CALLERS_KEY not in json.dumps([chunks, run]) + caplog.text


@pytest.mark.parametrize("name", ["base_url", "model_name"])
async def test_llm_config_is_told_what_it_lacks(http, model, name):
    config = {"model_name": "small", "base_url": model.url, "api_key": CALLERS_KEY}
    del config[name]
    for given, path in ((config, "llm_config"), ({"general": config}, "llm_config.general")):
        response = await http.post(RUN, json=turn("lacking") | {"llm_config": given}, headers=bearer("acme"))
        assert f"{path} lacks {name}." in response.json()["detail"] and CALLERS_KEY not in response.text


async def test_llm_config_is_refused_unless_each_model_is_one_that_the_tenant_may_use(http, model):
    own = {"model_name": "small", "base_url": model.url, "api_key": CALLERS_KEY}
    for config, tenant in (
        (own, "globex"),
        (own | {"model_name": "large"}, "acme"),
        (own | {"base_url": f"{model.url}/else?key={CALLERS_KEY}"}, "acme"),
        (own | {"base_url": ""}, "acme"),
        ({"general": own, "writing_checking": own | {"model_name": "large"}}, "acme"),
    ):
        for path, body in ((RUN, turn("refused")), (TEMPLATE, template("refused"))):
            response = await http.post(path, json=body | {"llm_config": config}, headers=bearer(tenant))
            assert refusal(response) == (400, "SETTING_REFUSED")
            assert CALLERS_KEY not in response.text and "own" not in response.json()["detail"].split()


@pytest.mark.parametrize("method", [None, "local"])
@pytest.mark.parametrize(
    "empty",
    [
        {"local_search_config": {"local_search_config_ids": []}},
        {"agent_config": {"knowledge_base_configs": []}},
        {"agent_config": {"local_search_engine_config": {"knowledge_base_configs": []}}},
    ],
)
async def test_an_empty_list_of_bases_is_refused(http, method, empty):
    sent = turn("empty", local_search_config=None, info_collector_search_method=method) | empty
    assert refusal(await http.post(RUN, json=sent)) == (400, "SCOPE_EMPTY")
