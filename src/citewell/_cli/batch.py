"""`citewell batch`: researches each question of a file, and prints one run a line."""

import argparse
import asyncio
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from citewell import v1 as pb
from citewell._admin.contact import ask_for_contact
from citewell._cli import FAILURE, ask, terminal, values
from citewell._cli.connection import connect
from citewell._cli.display import CONNECTION_BACK, CONNECTION_LOST, Display
from citewell._cli.documents import upload_documents
from citewell._cli.failures import Interrupted
from citewell._cli.follow import CommandFollower
from citewell._cli.input_files import Line, name_of, read_lines, sendable
from citewell._cli.template import attach_template
from citewell._reports.json_form import as_json_line
from citewell._server import limits
from citewell.errors import InvalidArgument

_MOST_JOBS = 32
# How many lines may be done or under way beyond the one that is printed next.
_AHEAD = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.jsonl", help='lines like {"question": "…"}; - is stdin')
    ask.add_research_arguments(parser)
    parser.add_argument(
        "--jobs", metavar="N", type=values.whole(1, _MOST_JOBS), default=4, help="how many runs at once (default: 4)"
    )
    parser.add_argument("-o", "--output", metavar="FILE", type=values.path, help="write the lines there")
    parser.add_argument("--json", action="store_true", help="changes nothing: the output is always JSON")


def run(arguments: argparse.Namespace) -> int:
    template = ask.build_request(arguments)
    lines = read_lines(arguments.file, if_missing="For one question, use `citewell ask`.")
    if not any("question" in line.fields for line in lines):
        cause = f" Line {lines[0].number}: {lines[0].problem}" if lines and lines[0].problem else ""
        raise InvalidArgument(f'{name_of(arguments.file)} has no line like {{"question": "…"}}.{cause}')
    ask_for_contact(arguments, template)
    with _destination(arguments) as write:
        printer = _Printer(write, len(lines), quiet=arguments.quiet)
        asyncio.run(_research(arguments, template, lines, printer))
    return FAILURE if printer.failures else 0


async def _research(
    arguments: argparse.Namespace, template: pb.RunRequest, lines: Sequence[Line], printer: "_Printer"
) -> None:
    async with connect(arguments) as channel:
        await attach_template(channel, arguments.template, template)
        with Display(quiet=arguments.quiet, stream_report=False) as display:
            await upload_documents(channel, arguments.docs, template.scope, display)
        slots, waiting = asyncio.Semaphore(arguments.jobs), dict[int, asyncio.Task[pb.ResearchRun]]()
        follower_of = partial(CommandFollower, channel, arguments.server, audience=_Outage())
        try:
            for position, line in enumerate(lines):
                for ahead in range(position + len(waiting), min(position + _AHEAD, len(lines))):
                    waiting[ahead] = asyncio.create_task(_run_line(follower_of, template, lines[ahead], slots))
                printer.print(line, await asyncio.shield(waiting[position]))
                del waiting[position]
        except asyncio.CancelledError:
            raise Interrupted(f"Stopped after {printer.done:,} of {len(lines):,} lines.") from None
        finally:
            for task in waiting.values():
                task.cancel()
            await asyncio.gather(*waiting.values(), return_exceptions=True)


async def _run_line(
    follower_of: Callable[[pb.RunRequest], CommandFollower],
    template: pb.RunRequest,
    line: Line,
    slots: asyncio.Semaphore,
) -> pb.ResearchRun:
    """A bad line gives a failed run with no id. What the gateway refuses would strike every line, and is raised."""
    try:
        request = _request(template, line)
    except InvalidArgument as error:
        cause = pb.RunError(code=error.code.value[0], reason=error.reason, message=error.message)
        return pb.ResearchRun(state=pb.RUN_STATE_FAILED, error=cause, report=pb.Report())
    async with slots:
        return await follower_of(request).follow_or_cancel()


def _request(template: pb.RunRequest, line: Line) -> pb.RunRequest:
    question = line.fields.get("question")
    if not isinstance(question, str):
        raise InvalidArgument(line.problem or 'It has no "question" that is a string.')
    request = pb.RunRequest()
    request.CopyFrom(template)
    request.question = limits.checked_question(sendable(question))
    # With the same --request-id, a second batch joins the runs of the first.
    request.request_id = hashlib.sha256(
        f"{template.request_id}\n{line.number}\n{request.question}".encode()
    ).hexdigest()
    return request


class _Outage:
    """Every run under way loses the gateway at once, and one line says it for all."""

    def __init__(self) -> None:
        self._runs_cut_off = 0

    def show_event(self, event: pb.Event) -> None:
        """Only a run's outcome is shown."""

    def show_break(self) -> None:
        self._runs_cut_off += 1
        if self._runs_cut_off == 1:
            terminal.tell(CONNECTION_LOST)

    def show_return(self) -> None:
        self._runs_cut_off -= 1
        if not self._runs_cut_off:
            terminal.tell(CONNECTION_BACK)


class _Printer:
    """Runs go to the output; progress, each failure, and each warning once, to stderr."""

    def __init__(self, write: Callable[[str], None], total: int, *, quiet: bool) -> None:
        self.done = self.failures = 0
        self._write, self._total, self._quiet = write, total, quiet
        self._told: set[str] = set()

    def print(self, line: Line, run: pb.ResearchRun) -> None:
        self._write(as_json_line(run))
        self.done += 1
        for message in dict.fromkeys(w.message for w in run.warnings if w.message not in self._told):
            self._told.add(message)
            terminal.tell(f"Warning: {message}")
        if run.state != pb.RUN_STATE_SUCCEEDED:
            self.failures += 1
            terminal.tell(f"citewell: line {line.number}: {run.error.message or 'The run was cancelled.'}")
        elif not self._quiet:
            outcome = f"confidence {run.report.confidence.score:.2f}" if run.report.answered else "not answered"
            outcome += ", but the sources disagree" if run.report.disputed else ""
            terminal.tell(f"{self.done:,} of {self._total:,}: {outcome}")


@contextmanager
def _destination(arguments: argparse.Namespace) -> Iterator[Callable[[str], None]]:
    """Each line is written as it comes. A file that is there is replaced only by the first line."""
    path: Path | None = arguments.output
    if path is None:
        yield terminal.write
        return
    try:
        if path.exists() and any(
            each.exists() and path.samefile(each) for each in [Path(arguments.file), *arguments.docs]
        ):
            raise InvalidArgument(f"{path} is also an input; name another file.")
        file = path.open("a", encoding="utf-8", newline="\n")
    except OSError as error:
        raise InvalidArgument(f"Cannot write {path}: {error.strerror}.") from None
    stale = path.is_file()

    def write(text: str) -> None:
        nonlocal stale
        if stale:
            file.truncate(0)
            stale = False
        file.write(text)
        file.flush()

    with file:
        yield write
