"""`runs export`: saves a run's report as a file, or its record as a folder."""

import argparse
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from citewell import v1 as pb
from citewell._cli import output, terminal
from citewell._cli.connection import connect
from citewell._cli.output import write_file
from citewell._cli.stored_runs import get_report, get_run, state_of, whole_id
from citewell._client.files import FORMATS, check_output
from citewell._client.follower import CALL_TIMEOUT_S
from citewell._reports.json_form import as_json
from citewell._reports.passing_on import without_folders
from citewell.errors import FailedPrecondition, InvalidArgument

# "report.doc" is meant as a file, and "run-1.2" as a folder.
_FILE_SUFFIX = re.compile(r"\.[A-Za-z]{2,8}")


async def export(arguments: argparse.Namespace) -> None:
    path = arguments.path
    is_folder = path is None or path.is_dir() or not _FILE_SUFFIX.fullmatch(path.suffix)
    if arguments.whole_sources and (is_folder or FORMATS.get(path.suffix.lower()) != pb.EXPORT_FORMAT_BUNDLE):
        raise InvalidArgument("--whole-sources is for a bundle; name a .zip file.")
    if is_folder:
        return await _export_record(arguments)
    check_output(path)
    stored = FORMATS[path.suffix.lower()] in (pb.EXPORT_FORMAT_MARKDOWN, pb.EXPORT_FORMAT_JSON)
    async with connect(arguments, gateway_only=stored) as channel:
        run_id = await whole_id(channel, arguments.run_id)
        await output.save(channel, run_id, path, arguments.version, whole_sources=arguments.whole_sources)
    return terminal.write(f"{path}\n")


async def _export_record(arguments: argparse.Namespace) -> None:
    async with connect(arguments, gateway_only=True) as channel:
        stub = pb.ResearchServiceStub(channel)
        run = await get_run(channel, arguments.run_id)
        if arguments.version:
            run.report.CopyFrom((await get_report(channel, run.id, arguments.version)).report)
        wanted = [pb.GetRoundRequest(run_id=run.id, round=number) for number in range(1, run.rounds + 1)]
        rounds = [(await stub.GetRound(request, timeout=CALL_TIMEOUT_S)).round for request in wanted]
    folder = arguments.path or Path(f"run-{Path(run.id).name}")
    _write_record(without_folders(run), list(map(without_folders, rounds)), folder)
    if not run.HasField("report"):
        terminal.tell(f"Warning: the run's state is {state_of(run)}, so there is no final_report.md.")
    terminal.write(f"{folder}\n")


def _write_record(run: pb.ResearchRun, rounds: Sequence[pb.Round], folder: Path) -> None:
    """Never overwrites or mixes in with anything but an earlier export of the same run."""
    if folder.exists() and any(folder.iterdir()) and not _holds(folder, run.id):
        raise FailedPrecondition(f"{folder} is not empty; name a new folder.")
    for name, text in _files(run, rounds):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_file(folder / name, text)


def _holds(folder: Path, run_id: str) -> bool:
    record = folder / "run.json"
    return record.is_file() and f'"id": "{run_id}"'.encode() in record.read_bytes()


def _files(run: pb.ResearchRun, rounds: Sequence[pb.Round]) -> Iterator[tuple[str, str]]:
    yield "run.json", as_json(run)
    yield "question.txt", run.request.question + "\n"
    yield "config.json", as_json(run.request)
    queries = [result.query for record in rounds for result in record.results]
    yield "search_queries.json", as_json(queries or list(run.plan.queries))
    for record in rounds:
        parts = {
            "search_results": {"results": list(record.results), "passages": list(record.passages)},
            "sources": {
                "admitted": list(record.sources),
                "rejected": list(record.rejected_sources),
                "gate": record.gate,
            },
            "findings": {"findings": list(record.findings), "coverage": list(record.coverage)},
        }
        for name, content in parts.items():
            yield f"iteration_{record.number}/{name}.json", as_json(content)
        yield f"iteration_{record.number}/confidence.json", as_json(record.confidence)
        yield f"iteration_{record.number}/iteration_decision.json", as_json(record.decision)
    if run.HasField("report"):
        yield "final_report.md", run.report.markdown
