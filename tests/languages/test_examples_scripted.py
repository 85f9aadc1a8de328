"""What a real gateway cannot be made to do on cue: misquote, send a short text in parts, or drop a first call."""

import asyncio
from contextlib import asynccontextmanager

import grpc
import pytest

from citewell import v1 as pb
from citewell.v1.research_pb2_grpc import ResearchServiceServicer, add_ResearchServiceServicer_to_server

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

TEXT = "é 𠮷野家 🦅🦅 The 🐦 flies at dawn. It rests at noon."
QUOTE = "The 🐦 flies at dawn."


class ScriptedGateway(ResearchServiceServicer):
    def __init__(self, start, failing_runs=0):
        self.citation = pb.Citation(id="c1", source_id="s", quote=QUOTE, start=start, end=start + len(QUOTE))
        self.failing_runs, self.request_ids = failing_runs, []

    async def Run(self, request, context):
        self.request_ids.append(request.request_id)
        if len(self.request_ids) <= self.failing_runs:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "The gateway is stopping.")
        outcome = pb.Outcome(state=pb.RUN_STATE_SUCCEEDED)
        yield pb.RunResponse(event=pb.Event(run_id="r", sequence=1, kind=pb.EVENT_KIND_FINISHED, finished=outcome))

    async def GetRun(self, request, context):
        # Past the size that gRPC accepts by default.
        report = pb.Report(citations=[self.citation], markdown="x" * 5_000_000)
        return pb.GetRunResponse(run=pb.ResearchRun(report=report))

    async def GetSource(self, request, context):
        return pb.GetSourceResponse(text=TEXT[request.start :][:7], total_length=len(TEXT))


@asynccontextmanager
async def serving(gateway):
    server = grpc.aio.server()
    add_ResearchServiceServicer_to_server(gateway, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        await server.stop(None)


async def test_it_resends_the_same_request_and_finds_a_quote_across_the_parts_of_a_source(client):
    gateway = ScriptedGateway(TEXT.index(QUOTE), failing_runs=1)
    async with serving(gateway) as address:
        code, _, progress = await client.call(address, "run", "When?", CITEWELL_API_KEY="cw_key")
    assert code == 0 and "checked 1 citations" in progress, progress
    first, second = gateway.request_ids
    assert first == second != ""


async def test_it_refuses_an_offset_in_utf16_units(client):
    units = len(TEXT.partition(QUOTE)[0].encode("utf-16-le")) // 2
    async with serving(ScriptedGateway(units)) as address:
        code, _, progress = await client.call(address, "run", "When?")
    assert code == 1 and "citation c1 is not in its source" in progress


async def test_a_key_for_another_host_turns_tls_on(client):
    """The examples take only 127.0.0.1 for this machine, so another loopback address stands in for a remote one."""
    openings = asyncio.Queue()

    async def note(reader, writer):
        openings.put_nowait(await reader.read(1))
        writer.close()

    async with await asyncio.start_server(note, "127.0.0.2", 0) as server:
        address = f"127.0.0.2:{server.sockets[0].getsockname()[1]}"
        async with client.start(address, "watch", "r", CITEWELL_API_KEY="cw_key"):
            tls_handshake = b"\x16"
            assert await openings.get() == tls_handshake
