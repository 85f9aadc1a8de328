"""Whether a report says no when its sources are on the subject but lack the answer."""

import sys
import tomllib
from pathlib import Path

import grpc

from citewell import v1 as pb
from citewell._client.uploads import upload

from ..rows import Row, proportion
from ..sampling import Sample

ABSTENTION = "abstention"
_MANUALS = {"postgresql-doc-15": "postgresql-doc-15", "python3.11-doc": "python3.11"}


async def measure_abstention(channel: grpc.aio.Channel, sample: Sample) -> list[Row]:
    gateway, outcomes = pb.ResearchServiceStub(channel), {"answered": [], "unanswered": []}
    for package, labelled in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items():
        if not (folder := Path("/usr/share/doc", _MANUALS[package], "html")).is_dir():
            sys.exit(f"The set {ABSTENTION} needs Debian's package {package}.")
        scope = pb.Scope(knowledge_bases=[await upload.sync_documents(channel, folder)])
        for label, questions in labelled.items():
            for question in sample.of(questions, key=str):
                request = pb.RunRequest(question=question, depth=pb.DEPTH_QUICK, scope=scope)
                events = [response.event async for response in gateway.Run(request)]
                run = (await gateway.GetRun(pb.GetRunRequest(run_id=events[0].run_id))).run
                if run.state != pb.RUN_STATE_SUCCEEDED:
                    sys.exit(f"The run on '{question}' cannot be scored: {run.error.message}")
                outcomes[label].append(run.report.answered == (label == "answered"))
    return [
        Row("Manuals, model-labelled: abstains where they lack the answer", proportion(outcomes["unanswered"]), 0.85),
        Row("Manuals, model-labelled: answers where they have it", proportion(outcomes["answered"])),
    ]
