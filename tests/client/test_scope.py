"""A filter for web sources must not turn the web on."""

import grpc
import pytest

from citewell import AsyncClient, errors
from citewell import v1 as pb


class Recorder(pb.ResearchServiceServicer):
    """Holds one run on private documents, and keeps the request that would search."""

    async def GetRun(self, request, context):
        scope = pb.Scope(knowledge_bases=["private"], web=False, exclude_domains=["old.example"])
        return pb.GetRunResponse(run=pb.ResearchRun(request=pb.RunRequest(scope=scope)))

    async def Verify(self, request, context):
        self.request = request
        return pb.VerifyResponse()

    async def Refine(self, request, context):
        self.request = request
        await context.abort(grpc.StatusCode.NOT_FOUND, "Recorded.")


@pytest.fixture
async def recorded():
    server, recorder = grpc.aio.server(), Recorder()
    pb.add_ResearchServiceServicer_to_server(recorder, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    async with AsyncClient(address) as client:
        yield client, recorder
    await server.stop(0)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"exclude_domains": "a.example"}, None),
        ({"evidence": "Otters swim.", "web": False}, None),
        ({"exclude_domains": "a.example", "web": True}, pb.Scope(exclude_domains=["a.example"], web=True)),
        ({"knowledge_bases": "notes"}, pb.Scope(knowledge_bases=["notes"], web=False)),
    ],
)
async def test_verify_searches_only_the_places_that_are_named(recorded, where, expected):
    client, recorder = recorded
    await client.verify("Otters swim.", **where)
    assert recorder.request == pb.VerifyRequest(text="Otters swim.", evidence=recorder.request.evidence, scope=expected)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, pb.Scope()),
        (
            {"exclude_domains": "a.example"},
            pb.Scope(knowledge_bases=["private"], web=False, exclude_domains=["a.example"]),
        ),
        ({"web": True}, pb.Scope(web=True)),
    ],
)
async def test_a_refinement_that_names_no_place_searches_where_its_run_did(recorded, where, expected):
    client, recorder = recorded
    with pytest.raises(errors.NotFound, match="Recorded"):
        await client.refine("run", "new_task", "And kelp?", **where)
    assert (recorder.request.scope, recorder.request.HasField("scope")) == (expected, bool(where))
