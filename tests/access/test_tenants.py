"""Walks every RPC of the gateway with one tenant's key and another tenant's ids."""

import asyncio
from dataclasses import dataclass

import grpc
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from citewell import v1 as pb
from citewell._server.auth.client import Remote
from citewell._server.auth.keys import hash_of, new_key
from citewell._server.rpc.calls import TENANT_KEY
from tests.support.postgres import database_url, postgres_server  # noqa: F401
from tests.support.suite import Gateway, free_address, suite_in_process

QUESTION = "How do sea otters keep warm?"
SECRET = "zanzibar"
FACT = f"Sea otters keep warm with the densest fur in {SECRET}."
DOCUMENT = {"file": {"uri": "otters.md", "path": "otters.md"}, "last": True}


@dataclass
class Ids:
    base: str = "never-made"
    run: str = "00000000-0000-4000-8000-000000000000"
    source: str = "0" * 32
    conversation: str = "never-held"
    profile: str = "unheard"


def cases(ids):
    """For each RPC, requests that reach for what `ids` name. Those that destroy it come last."""
    run, base, scope = {"run_id": ids.run}, {"knowledge_base": ids.base}, {"knowledge_bases": [ids.base]}
    return {
        "Run": [
            {"question": QUESTION, "scope": scope},
            {"question": QUESTION, "scope": scope, "request_id": ids.conversation, "conversation_id": ids.conversation},
            {"question": QUESTION, "follow_up": True, "conversation_id": ids.conversation, "previous_run_id": ids.run},
        ],
        "Watch": [run],
        "GetRun": [run],
        "ListRuns": [{}, {"conversation_id": ids.conversation}],
        "GetSource": [{"source_id": ids.source}],
        "GetRound": [run | {"round": 1}],
        "GetReport": [run, run | {"version": 1}],
        "ExportReport": [run | {"format": pb.EXPORT_FORMAT_MARKDOWN}, run | {"format": pb.EXPORT_FORMAT_BUNDLE}],
        "GetInferenceGraph": [run],
        "Verify": [{"text": "Sea otters have dense fur.", "scope": scope}],
        "Refine": [run | {"action": pb.REFINE_ACTION_SYNC, "markdown": "# Otters\n\nSea otters have dense fur.\n"}],
        "Respond": [run | {"pause_number": 1, "feedback": {"accepted": True}}],
        "FindModelProfile": [{"name": ids.profile}],
        "DismissEvents": [run],
        "Cancel": [run],
        "GetKnowledgeBase": [{"name": ids.base}],
        "ListKnowledgeBases": [{}],
        "ListDocuments": [base],
        "SearchKnowledgeBase": [base | {"query": "sea otters"}],
        "UpdateKnowledgeBase": [{"name": ids.base, "description": "changed"}],
        "UploadDocuments": [base | DOCUMENT | {"data": b"# Otters\n\nReplaced.\n"}],
        "CrawlSite": [base | {"url": f"http://{free_address()}/"}],
        "ComputeVectors": [base],
        "DeleteDocuments": [base | {"uris": ["otters.md"]}],
        "PruneDocuments": [base | {"allow_removals": True}],
        "DeleteRun": [run],
        "DeleteKnowledgeBase": [{"name": ids.base}],
    }


# GenerateTemplate stores nothing and names nothing stored. The other two are tried apart, since they succeed.
OTHER_CASES = {"GenerateTemplate", "CreateKnowledgeBase", "GetServerInfo"}
# tests/http/test_templates.py tries each of these with another tenant's id.
OTHER_CASES |= {"SaveTemplate", "GetTemplate", "ListTemplates", "DeleteTemplate"}
OTHER_STATUSES = {"ListRuns": "OK", "ListKnowledgeBases": "OK", "FindModelProfile": "INVALID_ARGUMENT"}


async def served_methods(channel):
    """Whatever the gateway serves, as it says by reflection."""
    asked = reflection_pb2.ServerReflectionRequest(list_services="")
    [reply] = [each async for each in reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo([asked])]
    names = [service.name for service in reply.list_services_response.service if not service.name.startswith("grpc.")]
    return {m.name: m for name in names for m in descriptor_pool.Default().FindServiceByName(name).methods}


async def outcome(channel, method, fields):
    """The status, and all that the caller was told. It claims to be the owner, which must count for nothing."""
    request = message_factory.GetMessageClass(method.input_type)(**fields)
    stub = getattr(pb, f"{method.containing_service.name}Stub")(channel)
    call = getattr(stub, method.name)(
        [request] if method.client_streaming else request, metadata=[(TENANT_KEY, "acme")]
    )
    try:
        replies = [reply async for reply in call] if method.server_streaming else [await call]
    except grpc.aio.AioRpcError as failure:
        return failure.code().name, failure.details()
    return "OK", "".join(map(str, replies))


async def fill(owner):
    ids, knowledge = (
        Ids(base="handbook", conversation="talk", profile="inhouse"),
        pb.KnowledgeServiceStub(owner.channel),
    )
    await knowledge.CreateKnowledgeBase(pb.CreateKnowledgeBaseRequest(name=ids.base, description=SECRET))
    upload = pb.UploadDocumentsRequest(knowledge_base=ids.base, data=f"# Sea otters\n\n{FACT}\n".encode(), **DOCUMENT)
    assert [reply async for reply in knowledge.UploadDocuments([upload])]
    run = (await owner.ask(**cases(ids)["Run"][1])).run
    assert SECRET in run.report.markdown
    ids.run, ids.source = run.id, run.report.sources[0].id
    return ids


@pytest.fixture
async def callers(database_url, monkeypatch):  # noqa: F811
    """The channels of the owner, of another tenant, and of someone without a key."""
    monkeypatch.setenv("CITEWELL_LLM_PROFILES", "inhouse")
    for name, value in {"BASE_URL": f"http://{free_address()}/v1", "MODEL": "own", "TENANTS": "acme"}.items():
        monkeypatch.setenv(f"CITEWELL_LLM_PROFILE_INHOUSE_{name}", value)
    keys = {"acme": new_key(), "globex": new_key()}
    async with suite_in_process(api_key_hashes=",".join(f"{t}:{hash_of(key)}" for t, key in keys.items())) as gateway:
        owner, other = (Remote.parse(gateway.address, api_key=key).channel() for key in keys.values())
        async with owner, other:
            yield owner, other, gateway.channel


async def test_no_rpc_shows_or_changes_what_is_another_tenants(callers):
    owner, other, stranger = callers
    methods, ids, unknown = await served_methods(stranger), await fill(Gateway("", owner)), Ids()
    assert methods.keys() == cases(ids).keys() | OTHER_CASES, "Each RPC needs a case here."

    async def owners_view():
        reads = ("GetRun", "Watch", "ListRuns", "GetSource", "GetKnowledgeBase", "ListDocuments")
        return await asyncio.gather(*(outcome(owner, methods[name], cases(ids)[name][0]) for name in reads))

    before = await owners_view()
    for name, method in methods.items():
        assert (await outcome(stranger, method, {}))[0] == "UNAUTHENTICATED", name
    for name, requests in cases(ids).items():
        for request, about_nothing in zip(requests, cases(unknown)[name], strict=True):
            status, told = await outcome(other, methods[name], request)
            assert status == OTHER_STATUSES.get(name, "NOT_FOUND"), (name, told)
            # Not even the wording may show that the thing exists.
            for field in vars(ids):
                told = told.replace(getattr(ids, field), getattr(unknown, field))
            assert (status, told) == await outcome(other, methods[name], about_nothing), name
            assert status != "OK" or not told, name

    follow_up = {"question": "And why?", "conversation_id": ids.conversation, "follow_up": True}
    status, told = await outcome(other, methods["Run"], follow_up)
    # Had it inherited the owner's scope, the error would be about the owner's knowledge base.
    assert status == "INVALID_ARGUMENT" and ids.base not in told

    for channel, tenant, profiles in ((owner, "acme", [ids.profile]), (other, "globex", [])):
        info = await pb.ResearchServiceStub(channel).GetServerInfo(pb.GetServerInfoRequest())
        assert (info.tenant, [each.name for each in info.profiles if each.has_model]) == (tenant, profiles)

    # Names and request ids are each tenant's own.
    assert (await outcome(other, methods["CreateKnowledgeBase"], {"name": ids.base}))[0] == "OK"
    assert (await outcome(other, methods["UploadDocuments"], cases(ids)["UploadDocuments"][0]))[0] == "OK"
    status, told = await outcome(other, methods["Run"], cases(ids)["Run"][1])
    assert status == "OK" and SECRET not in told and ids.run not in told
    assert (await outcome(other, methods["DeleteKnowledgeBase"], {"name": ids.base}))[0] == "OK"
    assert await owners_view() == before

    # The same requests do reach their aim when the owner sends them, so none was refused for being malformed.
    for name, requests in cases(ids).items():
        for request in requests:
            status, told = await outcome(owner, methods[name], request)
            assert status not in ("NOT_FOUND", "INTERNAL", "UNAUTHENTICATED"), (name, told)
    assert (await outcome(owner, methods["FindModelProfile"], {"name": ids.profile}))[0] == "OK"
