"""Calls are spread over a service's replicas, named by a list or by DNS."""

import asyncio
import socket
import struct
import sys
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from citewell import v1 as pb
from citewell._server.rpc import serving
from citewell._server.settings import Settings
from citewell.errors import InvalidArgument
from citewell.gateway.runtime.services import ask_now, open_services
from tests.gateway.scripted_services import ScriptedServices


class Names(asyncio.DatagramProtocol):
    """A DNS server that gives every name the same A records, as one does for a headless Service."""

    def __init__(self, *hosts):
        self.hosts = list(hosts)

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, sender):
        question = data[12 : data.index(0, 12) + 5]
        hosts = self.hosts if question.endswith(b"\0\1\0\1") else []
        records = [struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(host) for host in hosts]
        header = data[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
        self.transport.sendto(header + question + b"".join(records), sender)


@asynccontextmanager
async def replica(address="127.0.0.1:0"):
    scripted = ScriptedServices()
    async with serving.serve(
        [serving.Binding("IntentService", scripted)], address, Settings.load(stop_grace_s=0)
    ) as bound:
        yield scripted, bound


async def plan(services):
    await ask_now(services.intent.PlanResearch, pb.PlanResearchRequest(), "intent")


async def plan_until(services, condition):
    async with asyncio.timeout(30):
        while not condition():
            await plan(services)
            await asyncio.sleep(0.01)


async def test_listed_replicas_take_turns_and_cover_for_one_that_goes():
    async with replica() as (staying, one), AsyncExitStack() as stack:
        leaving, other = await stack.enter_async_context(replica())
        listed = f" {one}, {other.replace('127.0.0.1', 'LocalHost')},"
        async with open_services(Settings.load(intent_address=listed)) as services:
            await plan_until(services, lambda: staying.calls and leaving.calls)
            staying.calls.clear()
            leaving.calls.clear()
            await asyncio.gather(*(plan(services) for _ in range(10)))
            assert staying.calls["plan"] == leaving.calls["plan"] == 5
            await stack.aclose()
            await asyncio.gather(*(plan(services) for _ in range(10)))
    assert staying.calls["plan"] == 15


@pytest.fixture
def short_lived_connections(monkeypatch):
    options = dict(serving._OPTIONS)
    assert "grpc.max_connection_age_ms" in options
    monkeypatch.setattr(serving, "_OPTIONS", [*(options | {"grpc.max_connection_age_ms": 300}).items()])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It needs a second loopback address.")
async def test_a_replica_that_joins_a_dns_name_gets_calls_and_none_is_cut_off(short_lived_connections):
    names = Names("127.0.0.1")
    transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: names, ("127.0.0.1", 0))
    async with replica() as (old, first), replica(first.replace("127.0.0.1", "127.0.0.2")) as (joining, _):
        name = f"dns://127.0.0.1:{transport.get_extra_info('sockname')[1]}/intent.test.:{first.partition(':')[2]}"
        async with open_services(Settings.load(intent_address=name)) as services:
            hold = old.hold("plan")
            long_call = asyncio.create_task(plan(services))
            await hold.reached.wait()
            old._holds.clear()
            names.hosts.append("127.0.0.2")
            await plan_until(services, lambda: joining.calls)
            hold.released.set()
            await long_call
            assert not hold.abandoned.is_set()
    transport.close()


@pytest.mark.parametrize("listed", ["a:1,b:1", "127.0.0.1:1,[::1]:1", "127.0.0.1,127.0.0.2", "127.0.0.1:0,", ","])
async def test_a_list_that_grpc_cannot_use_is_refused_by_name(listed):
    with pytest.raises(InvalidArgument, match="CITEWELL_INTENT_ADDRESS"):
        async with open_services(Settings.load(intent_address=listed)):
            pass
