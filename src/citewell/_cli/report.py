"""`citewell report`: prints one version of a run's report, or lists its versions or its sentences."""

import argparse
import asyncio
from datetime import UTC

from citewell import v1 as pb
from citewell._cli import output, terminal, values
from citewell._cli.connection import add_server_argument, connect
from citewell._cli.refine import ACTIONS
from citewell._cli.stored_runs import add_run_argument, get_report, whole_id
from citewell._cli.wrapping import ReportWriter
from citewell._reports.passing_on import without_folders
from citewell.errors import one_line

_NAMES = {action: name for name, (action, _) in ACTIONS.items()}
_LONGEST_SHOWN = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    parser.add_argument("--version", metavar="N", type=values.whole(), default=0, help="default: the latest")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--versions", action="store_true", help="list the versions")
    form.add_argument("--sentences", action="store_true", help="list the sentences with their ids")
    form.add_argument("--json", action="store_true", help="print the report and its versions as JSON")
    add_server_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    reply = asyncio.run(_get(arguments))
    if arguments.json:
        output.print_json(reply)
    elif arguments.versions:
        rows = [("VERSION", "SAVED", "ACTION", "INSTRUCTION"), *map(_row, reply.versions)]
        output.print_lines(output.aligned(rows))
    elif arguments.sentences:
        output.print_lines(_sentences(reply.report))
    else:
        terminal.tell(f"Version {reply.report.version} of {len(reply.versions)}{', final' * reply.report.final}")
        ReportWriter().write(without_folders(reply.report).markdown)
    return 0


async def _get(arguments: argparse.Namespace) -> pb.GetReportResponse:
    async with connect(arguments, gateway_only=True) as channel:
        return await get_report(channel, await whole_id(channel, arguments.run_id), arguments.version)


def _row(version: pb.ReportVersion) -> tuple[str, str, str, str]:
    saved = version.create_time.ToDatetime(UTC).astimezone()
    action = _NAMES.get(version.action, "research")
    return str(version.version), f"{saved:%Y-%m-%d %H:%M}", action, one_line(version.instruction, _LONGEST_SHOWN)


def _sentences(report: pb.Report) -> list[str]:
    texts = {sentence.id: one_line(sentence.text, _LONGEST_SHOWN) for sentence in report.sentences}
    width = max(map(len, texts), default=0)
    lines = []
    for section in report.sections:
        lines += [one_line(section.heading, _LONGEST_SHOWN)]
        lines += (f"  {id_:<{width}}  {texts[id_]}" for id_ in section.sentence_ids)
    return lines
