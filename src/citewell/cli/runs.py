"""`citewell runs`: lists, shows, watches, replies to, cancels, exports and traces runs."""

import argparse
import asyncio
import re
from collections.abc import AsyncIterator
from datetime import UTC
from pathlib import Path

import grpc

from citewell import v1 as pb
from citewell.cli import dialogue, output, terminal
from citewell.cli.connection import add_server_argument, connect
from citewell.cli.display import Display
from citewell.cli.export import export_run
from citewell.cli.follow import CALL_TIMEOUT_S, require_success
from citewell.cli.graph import graph_lines
from citewell.cli.json_lines import read_text
from citewell.cli.wrapping import ReportWriter
from citewell.errors import InvalidArgument, one_line
from citewell.json_form import as_json

_STATES = {name.removeprefix("RUN_STATE_").lower(): state for name, state in pb.RunState.items() if state}
_STATE_NAMES = {state: name for name, state in _STATES.items()}
_LONGEST_QUESTION_SHOWN = 60
_ID_LENGTH, _PAGE_SIZE = 36, 200
_RUNS_SEARCHED_BY_PREFIX = 10_000
# "report.doc" is meant as a file, and "run-1.2" as a folder.
_FILE_SUFFIX = re.compile(r"\.[A-Za-z]{2,8}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    commands = {}
    for name, work, summary in (
        ("list", _list, "list runs, the newest first"),
        ("show", _show, "print a run's report, and how the run went"),
        ("watch", _watch, "follow a run to its end, and resume it if it was interrupted"),
        ("respond", _respond, "reply to a waiting run, and follow it on"),
        ("cancel", _cancel, "end a run"),
        ("delete", _delete, "remove a run that has ended, and the sources that only it used"),
        ("export", _export, "save a run's report as a file, or its record as a folder"),
        ("graph", _graph, "show how a report's conclusions rest on quotes and sources"),
    ):
        command = commands[name] = actions.add_parser(name, help=summary, description=summary)
        command.set_defaults(work=work)
        if name != "list":
            command.add_argument("run_id", metavar="RUN", type=terminal.text_argument, help="its id, or a unique start")
        if name not in ("export", "delete"):
            command.add_argument("--json", action="store_true", help="print JSON")
        add_server_argument(command)
    commands["list"].add_argument("--conversation", metavar="ID", type=terminal.text_argument, help="only its runs")
    commands["list"].add_argument("--state", type=str.lower, choices=_STATES, help="only runs in this state")
    commands["list"].add_argument("--limit", metavar="N", type=int, default=50, help="default: 50; 0 lists all")
    where = f"a file ({output.SUFFIXES}), or a folder (default: ./run-<id>)"
    commands["export"].add_argument("path", metavar="PATH", type=Path, nargs="?", help=where)
    commands["graph"].add_argument("--sentence", metavar="ID", type=terminal.text_argument, help="trace only this one")
    commands["graph"].add_argument("-o", "--output", metavar="FILE", type=Path, help="save it as .svg or .json")
    for name in ("export", "graph"):
        commands[name].add_argument("--version", metavar="N", type=_version, default=0, help="default: the latest")
    for name in ("watch", "respond"):
        commands[name].add_argument("-q", "--quiet", action="store_true", help="show no progress")
    _add_replies(commands["respond"])


def _add_replies(command: argparse.ArgumentParser) -> None:
    text, reply = terminal.text_argument, command.add_mutually_exclusive_group(required=True)
    reply.add_argument("--answer", metavar="TEXT", type=text, action="append", help="once for each question, in order")
    reply.add_argument("--accept", action="store_true", help="go on as things are")
    reply.add_argument("--comment", metavar="TEXT", type=text, help="remarks, from which the outline is made again")
    reply.add_argument("--outline", metavar="FILE", help="your own edit of the outline; - is stdin")
    reply.add_argument("--cancel", action="store_true", help="end the run")
    command.add_argument("--pause", metavar="N", type=int, help="the pause that you answer (default: the present one)")


def run(arguments: argparse.Namespace) -> int:
    return int(asyncio.run(arguments.work(arguments)) or 0)


async def _list(arguments: argparse.Namespace) -> None:
    if arguments.limit < 0:
        raise InvalidArgument("--limit must not be negative.")
    request = pb.ListRunsRequest(
        conversation_id=arguments.conversation, state=_STATES.get(arguments.state, pb.RUN_STATE_UNSPECIFIED)
    )
    async with connect(arguments, gateway_only=True) as channel:
        runs = [run async for run in _newest(channel, request, arguments.limit)]
    if arguments.json:
        output.print_json(runs)
    elif runs:
        rows = [("ID", "STATE", "STARTED", "QUESTION"), *map(_row, runs)]
        terminal.write("".join("{:<36}  {:<9}  {:<16}  {}\n".format(*row) for row in rows))
    else:
        terminal.tell("No runs.")


async def _newest(channel: grpc.aio.Channel, request: pb.ListRunsRequest, limit: int) -> AsyncIterator[pb.ResearchRun]:
    """A limit of 0 is none."""
    count = 0
    while not limit or count < limit:
        request.page_size = min(limit - count, _PAGE_SIZE) if limit else _PAGE_SIZE
        page = await pb.ResearchServiceStub(channel).ListRuns(request, timeout=CALL_TIMEOUT_S)
        for run in page.runs:
            yield run
        count += len(page.runs)
        request.page_token = page.next_page_token
        if not request.page_token:
            return


async def whole_id(channel: grpc.aio.Channel, typed: str) -> str:
    """The id that starts so. If none does, what was typed, for the gateway to refuse."""
    start = typed.strip().lower()
    if not 0 < len(start) < _ID_LENGTH:
        return start
    runs = _newest(channel, pb.ListRunsRequest(), _RUNS_SEARCHED_BY_PREFIX)
    ids = [run.id async for run in runs if run.id.startswith(start)]
    if len(ids) > 1:
        raise InvalidArgument(f"{len(ids):,} runs start with '{start}', such as {ids[0]} and {ids[1]}; type more.")
    return ids[0] if ids else typed


def _row(run: pb.ResearchRun) -> tuple[str, str, str, str]:
    started = run.create_time.ToDatetime(UTC).astimezone()
    return run.id, _state(run), f"{started:%Y-%m-%d %H:%M}", one_line(run.request.question, _LONGEST_QUESTION_SHOWN)


async def _show(arguments: argparse.Namespace) -> None:
    async with connect(arguments, gateway_only=True) as channel:
        run = await _get(channel, arguments.run_id)
    if arguments.json:
        output.print_json(run)
    elif run.HasField("report"):
        for line in _summary(run):
            terminal.tell(line)
        ReportWriter().write(run.report.markdown)
    elif run.HasField("pause"):
        # Stdout gets the outline alone, to be saved and edited.
        for line in [*_summary(run), *dialogue.how_to_reply(run, arguments).splitlines(), ""]:
            terminal.tell(line)
        terminal.write(run.pause.review.outline or dialogue.subject_of(run.pause))
    else:
        terminal.write("".join(f"{line}\n" for line in _summary(run)))


def _summary(run: pb.ResearchRun) -> list[str]:
    total = run.usage.total
    warnings = [each for each in run.warnings if not run.HasField("error") or each.reason != run.error.reason]
    return [
        f"Run {run.id}: {_state(run)}",
        f"Question: {one_line(run.request.question, 500)}",
        f"Rounds: {run.rounds}, searches: {total.searches}, pages: {total.pages_fetched},"
        f" model calls: {total.model_calls}, tokens: {total.prompt_tokens + total.completion_tokens:,},"
        f" time: {total.duration.ToTimedelta().total_seconds():.1f} s",
        *(f"Warning: {one_line(warning.message, 600)}" for warning in warnings),
        *([f"Error: {run.error.message}"] if run.HasField("error") else []),
    ]


async def _watch(arguments: argparse.Namespace) -> int:
    with Display(quiet=arguments.quiet, stream_report=not arguments.json) as display:
        async with connect(arguments) as channel:
            run_id = await whole_id(channel, arguments.run_id)
            run = await dialogue.follower_with_dialogue(channel, run_id, display).follow()
    return _outcome(run, arguments)


async def _respond(arguments: argparse.Namespace) -> int:
    feedback = _feedback(arguments)
    if not 0 < (1 if arguments.pause is None else arguments.pause) < 2**31:
        raise InvalidArgument("--pause must be the number of a pause, counted from 1.")
    with Display(quiet=arguments.quiet, stream_report=not arguments.json) as display:
        async with connect(arguments) as channel:
            run = await _get(channel, arguments.run_id)
            number = arguments.pause or run.pause.number or len(run.exchanges) + 1
            request = pb.RespondRequest(run_id=run.id, pause_number=number, feedback=feedback)
            await pb.ResearchServiceStub(channel).Respond(request, timeout=CALL_TIMEOUT_S)
            run = await dialogue.follower_with_dialogue(channel, run.id, display, run.last_sequence).follow()
    if feedback.cancel and not arguments.json:
        terminal.write(f"Run {run.id} is cancelled.\n")
    return _outcome(run, arguments, wanted=pb.RUN_STATE_CANCELLED if feedback.cancel else pb.RUN_STATE_SUCCEEDED)


def _feedback(arguments: argparse.Namespace) -> pb.Feedback:
    if arguments.answer:
        return pb.Feedback(answers=pb.Answers(texts=arguments.answer))
    if arguments.outline is not None:
        return pb.Feedback(revise_outline=read_text(arguments.outline))
    if arguments.comment is not None:
        return pb.Feedback(revise_comment=arguments.comment)
    return pb.Feedback(cancel=True) if arguments.cancel else pb.Feedback(accepted=True)


def _outcome(
    run: pb.ResearchRun, arguments: argparse.Namespace, wanted: pb.RunState.ValueType = pb.RUN_STATE_SUCCEEDED
) -> int:
    if arguments.json:
        output.print_json(run)
    if run.state == pb.RUN_STATE_WAITING:
        return dialogue.leave_waiting(run, arguments)
    if run.state != wanted:
        require_success(run)
    return 0


async def _cancel(arguments: argparse.Namespace) -> None:
    async with connect(arguments) as channel:
        request = pb.CancelRequest(run_id=await whole_id(channel, arguments.run_id))
        run = (await pb.ResearchServiceStub(channel).Cancel(request, timeout=CALL_TIMEOUT_S)).run
    if arguments.json:
        output.print_json(run)
    elif run.state == pb.RUN_STATE_CANCELLED:
        terminal.write(f"Run {run.id} is cancelled.\n")
    else:
        terminal.write(f"Run {run.id} had already {_state(run)}.\n")


async def _delete(arguments: argparse.Namespace) -> None:
    async with connect(arguments) as channel:
        request = pb.DeleteRunRequest(run_id=await whole_id(channel, arguments.run_id))
        await pb.ResearchServiceStub(channel).DeleteRun(request, timeout=CALL_TIMEOUT_S)
    terminal.write(f"Run {request.run_id} is deleted.\n")


async def _export(arguments: argparse.Namespace) -> None:
    path = arguments.path
    if path is None or path.is_dir() or not _FILE_SUFFIX.fullmatch(path.suffix):
        return await _export_record(arguments)
    output.check_output(path)
    stored = output.FORMATS[path.suffix.lower()] in (pb.EXPORT_FORMAT_MARKDOWN, pb.EXPORT_FORMAT_JSON)
    async with connect(arguments, gateway_only=stored) as channel:
        await output.save(channel, await whole_id(channel, arguments.run_id), path, arguments.version)
    return terminal.write(f"{path}\n")


async def _export_record(arguments: argparse.Namespace) -> None:
    async with connect(arguments, gateway_only=True) as channel:
        stub = pb.ResearchServiceStub(channel)
        run = await _get(channel, arguments.run_id)
        if arguments.version:
            version = pb.GetReportRequest(run_id=run.id, version=arguments.version)
            run.report.CopyFrom((await stub.GetReport(version, timeout=CALL_TIMEOUT_S)).report)
        wanted = [pb.GetRoundRequest(run_id=run.id, round=number) for number in range(1, run.rounds + 1)]
        rounds = [(await stub.GetRound(request, timeout=CALL_TIMEOUT_S)).round for request in wanted]
    folder = arguments.path or Path(f"run-{Path(run.id).name}")
    export_run(run, rounds, folder)
    if not run.HasField("report"):
        terminal.tell(f"Warning: the run's state is {_state(run)}, so there is no final_report.md.")
    terminal.write(f"{folder}\n")


async def _graph(arguments: argparse.Namespace) -> None:
    if path := arguments.output:
        output.check_output(path, (".svg", ".json"))
    async with connect(arguments) as channel:
        run_id = await whole_id(channel, arguments.run_id)
        request = pb.GetInferenceGraphRequest(run_id=run_id, version=arguments.version, sentence_id=arguments.sentence)
        found = await pb.ResearchServiceStub(channel).GetInferenceGraph(request, timeout=CALL_TIMEOUT_S)
    if not found.graph.nodes:
        terminal.tell("The report draws no conclusion from its sources.")
    if path:
        output.write_file(path, found.svg if path.suffix.lower() == ".svg" else as_json(found.graph))
    if arguments.json:
        output.print_json(found.graph)
    else:
        terminal.write(f"{path}\n" if path else "".join(f"{line}\n" for line in graph_lines(found.graph)))


def _version(word: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", word):
        raise argparse.ArgumentTypeError(f"'{word}' is not a version such as 2")
    return int(word)


async def _get(channel: grpc.aio.Channel, typed_id: str) -> pb.ResearchRun:
    request = pb.GetRunRequest(run_id=await whole_id(channel, typed_id))
    return (await pb.ResearchServiceStub(channel).GetRun(request, timeout=CALL_TIMEOUT_S)).run


def _state(run: pb.ResearchRun) -> str:
    return _STATE_NAMES.get(run.state, "unknown")
