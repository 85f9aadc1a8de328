"""Writes a run's record to a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from citewell import v1 as pb
from citewell.cli.output import write_file
from citewell.errors import FailedPrecondition
from citewell.json_form import as_json


def export_run(run: pb.ResearchRun, rounds: Sequence[pb.Round], folder: Path) -> None:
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
