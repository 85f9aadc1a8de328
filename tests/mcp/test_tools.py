"""The MCP server, through the official client."""

import asyncio
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from citewell import AsyncClient
from citewell import v1 as pb
from citewell.access.keys import hash_of, new_key
from citewell.errors import InvalidArgument
from citewell.gateway.mcp.over_http import serve_over_http
from citewell.rpc.calls import open_channel
from citewell.settings import Settings
from tests.gateway.helpers import QUESTION
from tests.support.suite import COMMAND, environment, start_command, suite_in_process

WARM = "How do sea otters keep warm?"
# With a handshake and a session, and without.
PROTOCOLS = ["legacy", "auto"]


@asynccontextmanager
async def http_server(gateway_address, address="127.0.0.1:0"):
    async with (
        open_channel(gateway_address) as channel,
        serve_over_http(address, channel, Settings.load(stop_grace_s=0)) as url,
    ):
        yield url


def stdio(*words):
    return StdioServerParameters(command=sys.executable, args=["-m", "citewell", "mcp", *words], env=environment())


async def result_of(agent, tool, **arguments):
    result = await agent.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def error_of(agent, tool, **arguments):
    result = await agent.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def use_every_tool(agent, client):
    tools = {tool.name: tool for tool in (await agent.list_tools()).tools}
    assert list(tools) == ["research", "answer", "verify", "search_knowledge_base", "list_knowledge_bases"]
    assert all(tool.description and tool.output_schema for tool in tools.values())
    bases = (await result_of(agent, "list_knowledge_bases"))["knowledge_bases"]
    assert {"name": "agent", "description": "", "document_count": 2} in bases

    steps = []

    async def note(progress, _total, message):
        steps.append((progress, message))

    scope = {"knowledge_bases": ["agent"]}
    report = (await agent.call_tool("research", {"question": WARM, **scope}, progress_callback=note)).structured_content
    assert report["answered"] and "densest fur" in report["markdown"]
    assert steps[0] == (1, f"Started run {report['run_id']}") and len(steps) > 5 and steps == sorted(steps)
    answer = await result_of(agent, "answer", question="Who first described the sea otter?", **scope)
    assert "Steller" in answer["answer"]
    found = await result_of(agent, "search_knowledge_base", knowledge_base="agent", query="urchins", limit=1)
    assert [source["title"] for source in found["sources"]] == ["Kelp"]
    checked = await result_of(agent, "verify", text="Giant kelp grows up to 60 centimetres a day.", **scope)
    assert checked["verdict"] == "supported"

    for result in (report, answer, checked, found):
        quotes = result.get("passages") or [quote for each in result["sentences"] for quote in each["quotes"]]
        assert quotes
        for quote in quotes:
            assert quote["source_id"] in [source["id"] for source in result["sources"]]
            assert (await client.source_text(quote["source_id"]))[quote["start"] : quote["end"]] == quote["text"]


@pytest.mark.parametrize("mode", PROTOCOLS)
async def test_every_tool_over_http(suite, notes, mode):
    async with AsyncClient(suite) as client, http_server(suite) as url, Client(url, mode=mode) as agent:
        await client.upload("agent", notes)
        await use_every_tool(agent, client)


@pytest.mark.slow
@pytest.mark.parametrize("mode", PROTOCOLS)
async def test_every_tool_over_stdio_with_no_server(notes, mode):
    async with AsyncClient() as client:
        await client.upload("agent", notes)
        async with Client(stdio(), mode=mode) as agent:
            await use_every_tool(agent, client)


async def test_a_bad_call_is_told_its_cause_and_reads_no_file(suite, notes):
    async with http_server(suite) as url, Client(url) as agent:
        assert "no argument 'docs'" in await error_of(agent, "research", question=WARM, docs=[str(notes)])
        file_url = (notes / "otters.md").as_uri()
        assert "http" in await error_of(agent, "answer", question=WARM, urls=[file_url])
        assert "name" in await error_of(agent, "search_knowledge_base", knowledge_base=str(notes), query="fur")
        assert "NOT_FOUND" in await error_of(agent, "answer", question=WARM, knowledge_bases=["nowhere"])
        assert "either evidence or" in await error_of(agent, "verify", text="Otters swim.")
        assert "question" in await error_of(agent, "research", question=" ")


async def assert_leaving_cancels(agent, gateway, services, leave=asyncio.Task.cancel):
    planning = services.hold("plan")
    call = asyncio.create_task(agent.call_tool("research", {"question": QUESTION}))
    await planning.reached.wait()
    [run] = (await gateway.stub.ListRuns(pb.ListRunsRequest())).runs
    leave(call)
    assert (await gateway.watch(run.id)).run.state == pb.RUN_STATE_CANCELLED
    await planning.abandoned.wait()
    call.cancel()
    await asyncio.gather(call, return_exceptions=True)


@pytest.mark.parametrize("mode", PROTOCOLS)
async def test_cancelling_a_call_over_http_cancels_the_run(gateway, services, mode):
    async with http_server(gateway.address) as url, Client(url, mode=mode) as agent:
        await assert_leaving_cancels(agent, gateway, services)


async def test_cancelling_a_call_over_stdio_cancels_the_run(gateway, services):
    async with Client(stdio("--server", gateway.address)) as agent:
        await assert_leaving_cancels(agent, gateway, services)
        assert await result_of(agent, "verify", text="Otters swim.", evidence=["Otters swim."])


@pytest.mark.slow
@pytest.mark.parametrize("how", ["end of input", signal.SIGTERM, signal.SIGINT])
async def test_a_stdio_server_that_is_stopped_cancels_its_runs(gateway, services, how):
    planning = services.hold("plan")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = await asyncio.create_subprocess_exec(*COMMAND, "mcp", "--server", gateway.address, **pipes)
    try:
        server.stdin.write(
            b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",'
            b'"capabilities":{},"clientInfo":{"name":"test","version":"1"}}}\n'
        )
        await server.stdout.readline()
        server.stdin.write(
            b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n'
            b'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"research","arguments":{"question":"Why?"}}}\n'
        )
        await planning.reached.wait()
        server.stdin.close() if how == "end of input" else server.send_signal(how)
        assert (await server.stderr.read(), await server.wait()) == (b"", 0)
    finally:
        if server.returncode is None:
            server.kill()
    [run] = (await gateway.stub.ListRuns(pb.ListRunsRequest())).runs
    assert run.state == pb.RUN_STATE_CANCELLED


async def test_other_sites_and_an_open_address_are_refused(suite):
    async with http_server(suite) as url, httpx2.AsyncClient() as http:
        for headers, reason in ({"Host": "other.test"}, "HOST"), ({"Origin": "http://other.test"}, "ORIGIN"):
            reply = await http.post(url, headers=headers, json={})
            assert reply.status_code == 403 and f"{reason}_NOT_ALLOWED" in reply.text
    with pytest.raises(InvalidArgument, match="Refusing to listen"):
        async with http_server(suite, "0.0.0.0:0"):
            pass


@pytest.mark.slow
@pytest.mark.parametrize("embedded", [True, False])
async def test_each_http_caller_has_its_own_keys_rights_and_never_the_servers(notes, embedded):
    keys = {"acme": new_key(), "globex": new_key()}
    hashes = ",".join(f"{tenant}:{hash_of(key)}" for tenant, key in keys.items())
    async with suite_in_process(api_key_hashes=hashes) as gateway:
        async with AsyncClient(gateway.address, api_key=keys["acme"]) as client:
            await client.upload("handbook", notes)
        where = {"CITEWELL_API_KEY_HASHES": hashes} if embedded else {"CITEWELL_SERVER": gateway.address}
        server = await start_command("mcp", "--http", "127.0.0.1:0", CITEWELL_API_KEY=keys["acme"], **where)
        try:
            url = re.search(r"http://\S+", (await server.stderr.readuntil(b"/mcp\n")).decode())[0]
            async with httpx2.AsyncClient() as http:
                for headers in ({}, {"Authorization": f"Bearer {new_key()}"}, {"Authorization": "clé".encode()}):
                    reply = await http.post(url, json={}, headers=headers)
                    assert reply.status_code == 401 and reply.headers["WWW-Authenticate"].startswith("Bearer")
            for tenant, names in (("acme", ["handbook"]), ("globex", [])):
                async with (
                    httpx2.AsyncClient(headers={"Authorization": f"Bearer {keys[tenant]}"}, timeout=60) as http,
                    Client(streamable_http_client(url, http_client=http)) as agent,
                ):
                    bases = (await result_of(agent, "list_knowledge_bases"))["knowledge_bases"]
                    assert [base["name"] for base in bases] == names
            server.terminate()
            assert await server.wait() == 0
        finally:
            if server.returncode is None:
                server.kill()
