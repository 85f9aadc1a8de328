"""What becomes of calls that are under way when their credentials end."""

import asyncio
import json

import grpc
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from citewell import v1 as pb
from citewell._cli import main
from citewell._server.auth.client import Remote
from citewell._server.auth.key_store import KeyStore
from citewell._server.auth.keys import FRESH_S, hash_of, new_key
from citewell._server.rpc import rechecking
from citewell._server.rpc.serving import Binding, serve
from citewell._server.settings import Settings
from citewell.errors import Unavailable, from_rpc_error
from citewell.gateway.api.mcp.over_http import serve_over_http
from tests.access.helpers import Mirror, door
from tests.gateway.helpers import QUESTION, eventually, gateway_in_process
from tests.gateway.scripted_services import scripted_services
from tests.support.http import gateway_with_http


@pytest.fixture
def create(capsys):
    def create_key():
        assert main(["keys", "create"]) == 0
        return capsys.readouterr().out.strip()

    return create_key


def revoke(key):
    assert main(["keys", "revoke", key]) == 0


def channel_to(address, key=""):
    return Remote.parse(address, api_key=key).channel()


async def open_stream(channel):
    stream = pb.ResearchServiceStub(channel).Watch(pb.WatchRequest(), timeout=30)
    await stream.read()
    return stream


async def reason_of(reply):
    with pytest.raises(grpc.aio.AioRpcError) as failure:
        await reply
    return from_rpc_error(failure.value).reason


async def test_not_one_more_message_reaches_a_revoked_key(create):
    key, other, mirror = create(), create(), Mirror()
    async with door(mirror) as address, channel_to(address, key) as channel, channel_to(address, other) as bystander:
        slow = pb.ResearchServiceStub(channel).Verify(pb.VerifyRequest())
        stream, untouched = await open_stream(channel), await open_stream(bystander)
        revoke(key)
        mirror.go_on.set()
        assert [await reason_of(stream.read()), await reason_of(slow)] == ["KEY_REVOKED"] * 2
        assert await untouched.read() == pb.WatchResponse()


async def test_a_quiet_stream_without_a_key_ends_with_the_first_key(create, monkeypatch):
    monkeypatch.setattr(rechecking, "_QUIET_S", 0.01)
    async with door() as address, channel_to(address) as channel:
        stream = await open_stream(channel)
        create()
        assert await reason_of(stream.read()) == "CREDENTIALS_MISSING"


@pytest.mark.parametrize(("entry", "reason"), [("", "KEY_UNKNOWN"), ("globex:{}", "KEY_REVOKED")])
async def test_a_stream_ends_with_its_entry_in_the_file(tmp_path, entry, reason):
    key, file, mirror = new_key(), tmp_path / "hashes", Mirror()
    file.write_text(f"acme:{hash_of(key)}")
    async with door(mirror, api_key_hashes_file=file) as address, channel_to(address, key) as channel:
        stream = await open_stream(channel)
        file.write_text(entry.format(hash_of(key)))
        mirror.go_on.set()
        assert await reason_of(stream.read()) == reason


async def test_an_upload_takes_nothing_more(create):
    key, taken = create(), []

    class Store(pb.KnowledgeServiceServicer):
        async def UploadDocuments(self, requests, context):
            async for request in requests:
                taken.append(request.data)
                yield pb.UploadDocumentsResponse()

    bindings, settings = [Binding("KnowledgeService", Store())], Settings.load(stop_grace_s=0)
    async with (
        serve(bindings, "127.0.0.1:0", settings, trust_tenant=False) as address,
        channel_to(address, key) as channel,
    ):
        upload = pb.KnowledgeServiceStub(channel).UploadDocuments()
        await upload.write(pb.UploadDocumentsRequest(data=b"before"))
        await upload.read()
        revoke(key)
        await upload.write(pb.UploadDocumentsRequest(data=b"after"))
        assert (await reason_of(upload.read()), taken) == ("KEY_REVOKED", [b"before"])


@pytest.mark.parametrize("revoked", [False, True])
async def test_a_stream_waits_while_its_key_cannot_be_checked(create, monkeypatch, revoked):
    key, mirror, tries = create(), Mirror(), []

    def away(_store, _key):
        tries.append(1)
        raise Unavailable("The database is away.")

    monkeypatch.setattr(rechecking, "_RETRY_S", 0.01)
    async with door(mirror) as address, channel_to(address, key) as channel:
        stream = await open_stream(channel)
        with monkeypatch.context() as outage:
            outage.setattr(KeyStore, "find", away)
            if revoked:
                revoke(key)
            await asyncio.sleep(FRESH_S)
            mirror.go_on.set()
            reading = asyncio.ensure_future(stream.read())
            while len(tries) < 2 and not reading.done():
                await asyncio.sleep(0.01)
            assert not reading.done()
        if revoked:
            assert await reason_of(reading) == "KEY_REVOKED"
        else:
            assert await reading == pb.WatchResponse()


@pytest.mark.slow
async def test_http_asks_for_the_first_key_and_ends_a_revoked_ones_events_but_not_its_run(create, monkeypatch):
    async with scripted_services(monkeypatch) as services, gateway_with_http(Settings.load(stop_grace_s=0)) as web:
        assert (await web.http.get("/v1/runs")).status_code == 200
        key, hold = create(), services.hold("plan")
        assert (await web.http.get("/v1/runs")).status_code == 401

        web.http.headers["authorization"] = f"Bearer {key}"
        path = (await web.http.post("/v1/runs", json={"question": QUESTION})).headers["location"]
        async with web.http.stream("GET", f"{path}/events") as response:
            lines = response.aiter_lines()
            while "EVENT_KIND_STARTED" not in await anext(lines):
                pass
            revoke(key)
            hold.released.set()
            rest = [line async for line in lines if line]
        assert rest[-2] == "event: failure" and "EVENT_KIND_PLAN" not in "".join(rest)
        assert json.loads(rest[-1].removeprefix("data: "))["error"]["details"][0]["reason"] == "KEY_REVOKED"

        web.http.headers["authorization"] = f"Bearer {create()}"
        assert "RUN_STATE_SUCCEEDED" in (await web.http.get(f"{path}/events")).text


@pytest.mark.slow
async def test_mcp_asks_for_the_first_key_and_ends_a_revoked_ones_call(create, monkeypatch):
    async with (
        scripted_services(monkeypatch) as services,
        gateway_in_process() as gateway,
        serve_over_http("127.0.0.1:0", gateway.channel, Settings.load(stop_grace_s=0)) as url,
        httpx2.AsyncClient(timeout=60) as http,
    ):
        key, hold = create(), services.hold("plan")
        assert (await http.post(url, json={})).status_code == 401
        http.headers["authorization"] = f"Bearer {key}"
        async with Client(streamable_http_client(url, http_client=http)) as agent:
            research = asyncio.create_task(agent.call_tool("research", {"question": QUESTION}))
            await eventually(lambda: services.calls["plan"])
            revoke(key)
            hold.released.set()
            result = await research
        assert result.is_error and "KEY_REVOKED" in result.content[0].text
