"""What a whole run leaves in traces, metrics and logs."""

import json
import re
from collections import Counter

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from citewell import v1 as pb
from citewell._server.auth.client import Remote
from citewell._server.auth.keys import hash_of, new_key
from citewell._server.settings import GATEWAY, SERVICES
from citewell._server.telemetry import tracing
from citewell._server.telemetry.endpoint import serving_metrics
from citewell.errors import FailedPrecondition
from tests.gateway.helpers import assert_whole_stream, eventually, gateway_in_process, start_run
from tests.gateway.scripted_services import scripted_services
from tests.gateway.test_whole_suite import QUESTION, Author, docs  # noqa: F401
from tests.support.certificates import Authority
from tests.support.scripted_model import API_KEY, ScriptedModel
from tests.support.suite import Gateway, Server, gateway_at, run_command, seven_servers, suite_in_process

CALLERS_TRACE, CALLERS_SPAN = "ab" * 16, "cd" * 8
ALL_SEVEN = {f"citewell-{name}" for name in (GATEWAY, *SERVICES)}


async def scrape(address):
    """A function that adds up the samples with a name and some labels."""
    async with httpx.AsyncClient() as client:
        text = (await client.get(f"http://{address}/metrics")).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(name, **labels):
        found = [s.value for s in samples if s.name == f"citewell_{name}" and labels.items() <= s.labels.items()]
        assert found, (name, labels)
        return sum(found)

    return total, text


@pytest.mark.slow
async def test_a_run_is_one_trace_across_the_seven_and_is_counted(collector, docs, monkeypatch):  # noqa: F811
    author = Author()
    author.stalling = False
    with ScriptedModel(author) as model, tracing.exporting(), serving_metrics("127.0.0.1:0", bool) as address:
        model.configure(monkeypatch)
        monkeypatch.setenv("CITEWELL_LLM_PRICES", "other=9/9, Scripted = 2.50 / 10")
        async with suite_in_process() as gateway:
            request = pb.RunRequest(question=QUESTION, scope={"knowledge_bases": [await gateway.upload(docs)]})
            call = gateway.stub.Run(request, metadata=[("traceparent", f"00-{CALLERS_TRACE}-{CALLERS_SPAN}-01")])
            events = [reply.event async for reply in call]
            run = await gateway.get(events[0].run_id)
            total, text = await scrape(address)

    spans = {span.id: span for span in collector.spans if span.trace == CALLERS_TRACE}
    assert run.traceparent.split("-")[1] == CALLERS_TRACE
    assert {span.service for span in spans.values()} == ALL_SEVEN
    assert [span.name for span in spans.values() if span.parent not in spans] == ["citewell.v1.ResearchService/Run"]
    assert not any(span.failed for span in spans.values())
    chats = collector.named("chat scripted")
    lineage = [chats[0]]
    while lineage[-1].parent in spans:
        lineage.append(spans[lineage[-1].parent])
    assert [span.name.rpartition("/")[2] for span in lineage[1:]] == ["PlanResearch", "step intent", "run", "Run"]
    assert {span.attributes["citewell.run.id"] for span in lineage[1:]} == {run.id}
    usage = run.usage.total
    assert len(chats) == usage.model_calls == total("model_call_duration_seconds_count", model="scripted", outcome="ok")
    for kind, tokens in (("input", usage.prompt_tokens), ("output", usage.completion_tokens)):
        assert sum(span.attributes[f"gen_ai.usage.{kind}_tokens"] for span in chats) == tokens
        assert total("model_tokens_total", type=kind) == tokens
    assert total("model_cost_total") == pytest.approx((usage.prompt_tokens * 2.5 + usage.completion_tokens * 10) / 1e6)
    assert not re.search(f"(?i)otter|{API_KEY}".encode(), collector.received)

    assert total("runs_ended_total", state="succeeded") == total("queue_wait_seconds_count") == 1
    assert total("step_duration_seconds_count") == len(run.usage.steps)
    assert total("rpcs_total", server="intent", method="citewell.v1.IntentService/PlanResearch", code="OK") == 1
    assert run.id not in text and "otter" not in text


@pytest.mark.slow
async def test_a_run_keeps_its_trace_across_a_pause_and_a_restart(collector, monkeypatch):
    with tracing.exporting(), serving_metrics("127.0.0.1:0", bool) as address:
        async with scripted_services(monkeypatch) as services:
            hold = services.hold("assess/q1/1")
            async with gateway_in_process() as gateway:
                run_id = await start_run(gateway, steering={"review_outline": True})
                await eventually(lambda: collector.named("run"))
                total, _ = await scrape(address)
                assert [total("runs", state=state) for state in ("queued", "running", "waiting")] == [0, 0, 1]
                await gateway.stub.Respond(
                    pb.RespondRequest(run_id=run_id, pause_number=1, feedback={"accepted": True})
                )
                await hold.reached.wait()
                total, _ = await scrape(address)
                assert total("runs", state="running") == total("runs_executing") == 1
            hold.released.set()
            async with gateway_in_process() as gateway:
                result = await gateway.watch(run_id)
    assert result.run.state == pb.RUN_STATE_SUCCEEDED
    work = [span for span in collector.spans if span.name == "run" or span.name.startswith("step ")]
    assert {span.trace for span in work} == {result.run.traceparent.split("-")[1]}
    assert Counter(span.name for span in work)["run"] == 3


async def test_a_failure_is_marked_on_its_step_and_its_run(collector, monkeypatch):
    with tracing.exporting():
        async with scripted_services(monkeypatch) as services, gateway_in_process() as gateway:
            services.errors["plan"].append(FailedPrecondition("No such model.", reason="MODEL_UNKNOWN"))
            await gateway.ask(QUESTION)
    failed = {span.name: span.attributes["error.type"] for span in collector.spans if span.failed}
    assert failed == {"step intent": "MODEL_UNKNOWN", "run": "MODEL_UNKNOWN"}


@pytest.mark.slow
async def test_a_survivor_continues_the_trace_of_a_killed_gateway(collector, monkeypatch):
    async with scripted_services(monkeypatch) as services:
        hold = services.hold("assess/q1/1")
        with Server("gateway") as first:
            async with gateway_at(await first.started()) as gateway:
                run_id = await start_run(gateway)
                await hold.reached.wait()
                await eventually(lambda: collector.named("step intent"))
        hold.released.set()
        with Server("gateway") as second:
            async with gateway_at(await second.started()) as gateway:
                assert_whole_stream(await gateway.watch(run_id))
            await eventually(lambda: collector.named("run"))
    assert len({span.trace for name in ("step intent", "step reporting", "run") for span in collector.named(name)}) == 1


@pytest.mark.slow
@pytest.mark.timeout(300)
async def test_seven_processes_with_keys_tls_traces_and_json_logs(collector, docs, tmp_path, home):  # noqa: F811
    outer, inner, key = Authority(tmp_path, "outer"), Authority(tmp_path, "inner"), new_key()
    files = (*outer.issue("gateway"), *inner.issue("server"), inner.file)
    names = ("TLS_CERT", "TLS_KEY", "INTERNAL_TLS_CERT", "INTERNAL_TLS_KEY", "INTERNAL_TLS_CA")
    variables = {f"CITEWELL_{name}_FILE": str(file) for name, file in zip(names, files, strict=True)} | {
        "CITEWELL_API_KEY_HASHES": f"acme:{hash_of(key)}",
        "CITEWELL_METRICS_ADDRESS": "127.0.0.1:0",
        "CITEWELL_LOG_FORMAT": "json",
        "CITEWELL_LOG_LEVEL": "debug",
    }
    with seven_servers(**variables) as servers:
        address = servers[GATEWAY].address
        ask = ("ask", QUESTION, "--docs", docs, "--json", "--server", address)
        refused = await run_command(*ask, CITEWELL_SERVER_CA_FILE=str(outer.file))
        asked = await run_command(*ask, CITEWELL_SERVER_CA_FILE=str(outer.file), CITEWELL_API_KEY=key)
        assert (refused.returncode, asked.returncode) == (1, 0), asked.stderr
        assert refused.stderr.endswith("put it in CITEWELL_API_KEY.\n")
        async with Remote.parse(address, api_key=key, ca_file=outer.file).channel() as channel:
            run = await Gateway(address, channel).get(json.loads(asked.stdout)["id"])
        trace = run.traceparent.split("-")[1]
        for name, server in servers.items():
            url = re.search(r"metrics and health at ([^\"]+)", server.output)[1]
            assert [httpx.get(f"{url}/{path}").status_code for path in ("healthz", "readyz")] == [200, 200]
            assert server.stop() == 0
            records = [json.loads(line) for line in server.output.splitlines()]
            owners = {
                (each.get("server"), each.get("tenant"), each.get("run_id"), each.get("trace_id")) for each in records
            }
            assert (name, "acme", run.id, trace) in owners and key not in server.output
    assert {span.service for span in collector.spans if span.trace == trace} == ALL_SEVEN
    assert not any(key.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
