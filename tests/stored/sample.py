"""Fills a gateway with one of everything that it stores, and reads all of it back through the RPCs."""

from google.protobuf import json_format, struct_pb2

from citewell import v1 as pb
from citewell._client.uploads.upload import filling_base
from tests.gateway.helpers import start_run
from tests.refining.helpers import refine
from tests.steering.helpers import REVIEW, pause_of, respond

BASE = "harbour"
SCOPE = pb.Scope(knowledge_bases=[BASE])
QUESTION = "When does the Norhaven ferry leave, and what does a ticket cost?"
DOCUMENTS = {
    "handbook/ferry.md": (
        "# The Norhaven ferry\n\nThe Norhaven ferry leaves the east pier at 07:40 every weekday. "
        "The crossing takes 35 minutes in calm weather.\n\n## Tickets\n\n"
        "A ticket for the Norhaven ferry costs 12 crowns. Children under six travel free of charge.\n"
    ),
    "handbook/lighthouse.md": (
        "# The lighthouse\n\nThe lighthouse of Norhaven was built in 1871 by Edda Lindqvist. "
        "Its lamp can be seen from 18 nautical miles away.\n"
    ),
    "handbook/渡轮.md": "# 渡轮\n\n北港渡轮每天早上七点四十分从东码头出发。船票价格为十二克朗。\n",
}


async def upload(gateway, base, documents) -> None:
    pieces = [
        pb.UploadDocumentsRequest(knowledge_base=base, file=pb.UploadedFile(uri=uri), data=text.encode(), last=True)
        for uri, text in documents.items()
    ]
    async with filling_base(gateway.channel, base):
        async for response in pb.KnowledgeServiceStub(gateway.channel).UploadDocuments(iter(pieces)):
            assert not response.document.problem


async def fill(gateway) -> None:
    await upload(gateway, BASE, DOCUMENTS)
    template = pb.StoredTemplate(space=BASE, name="Timetable", content="# Times\n\n# Tickets\n")
    await pb.TemplateServiceStub(gateway.channel).SaveTemplate(pb.SaveTemplateRequest(template=template))
    schema = json_format.ParseDict(
        {"type": "object", "properties": {"year": {"type": "integer", "description": "The year it was built"}}},
        struct_pb2.Struct(),
    )
    runs = []
    for question, fields in [
        (QUESTION, {"request_id": "first", "conversation_id": "trip"}),
        ("北港渡轮几点出发？", {}),
        ("Who built the lighthouse of Norhaven?", {"mode": pb.MODE_ANSWER}),
        ("When was the lighthouse of Norhaven built?", {"output_schema": schema}),
        ("How do volcanoes form?", {}),
    ]:
        result = await gateway.ask(question, scope=SCOPE, **fields)
        assert result.run.state == pb.RUN_STATE_SUCCEEDED
        runs.append(result.run)
    await refine(gateway, runs[0], "NEW_TASK", instruction="Who built the lighthouse of Norhaven?")
    for cancelled in (True, False):
        run_id = await start_run(gateway, QUESTION, scope=SCOPE, steering=REVIEW)
        await pause_of(gateway, run_id, 1)
        await respond(gateway, run_id, 1, **({"cancel": True} if cancelled else {"revise_comment": "Add tickets."}))
    await pause_of(gateway, run_id, 2)


async def finish_waiting_runs(gateway) -> list[pb.ResearchRun]:
    finished = []
    for run in (await gateway.stub.ListRuns(pb.ListRunsRequest(state=pb.RUN_STATE_WAITING))).runs:
        await respond(gateway, run.id, run.pause.number, accepted=True)
        finished.append((await gateway.watch(run.id)).run)
    return finished


async def read_everything(gateway) -> list[dict]:
    calls = []

    async def read(method, **fields):
        replies = await call(gateway, method, fields)
        calls.append({"method": method, "request": fields, "replies": replies})
        return replies[0]

    await read("GetKnowledgeBase", name=BASE)
    await read("ListDocuments", knowledge_base=BASE)
    await read("ListTemplates", space=BASE)
    sources = set()
    for listed in (await read("ListRuns", include_refinements=True))["runs"]:
        run = (await read("GetRun", run_id=listed["id"]))["run"]
        await read("Watch", run_id=run["id"])
        for version in range(1, run.get("report", {}).get("version", 0) + 1):
            if "refinement" not in run:
                await read("GetReport", run_id=run["id"], version=version)
        for number in range(run.get("rounds", 0)):
            await read("GetRound", run_id=run["id"], round=number + 1)
        sources.update(source["id"] for source in run.get("report", {}).get("sources", []))
    for source_id in sorted(sources):
        await read("GetSource", source_id=source_id)
    return calls


async def call(gateway, method, fields) -> list[dict]:
    """The replies as JSON. A stream is read to the run's last event."""
    stubs = gateway.stub, pb.KnowledgeServiceStub(gateway.channel), pb.TemplateServiceStub(gateway.channel)
    stub = next(each for each in stubs if hasattr(each, method))
    pending = getattr(stub, method)(getattr(pb, f"{method}Request")(**fields))
    replies = await _until_at_rest(gateway, fields["run_id"], pending) if method == "Watch" else [await pending]
    return [json_format.MessageToDict(reply, preserving_proto_field_name=True) for reply in replies]


async def _until_at_rest(gateway, run_id, stream):
    """The stream of a waiting run stays open."""
    last, replies = (await gateway.get(run_id)).last_sequence, []
    while len(replies) < last:
        replies.append(await stream.read())
    stream.cancel()
    return replies


async def assert_reads_the_same(gateway, calls) -> None:
    for recorded in calls:
        replies = await call(gateway, recorded["method"], recorded["request"])
        assert _without_additions(replies, recorded["replies"]) == recorded["replies"], recorded["method"]


def _without_additions(now, then):
    """A later release may add fields to a reply, and nothing else."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: _without_additions(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [_without_additions(*pair) for pair in zip(now, then, strict=True)]
    return now
