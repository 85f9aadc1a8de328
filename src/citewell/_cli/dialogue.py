"""Replies to a waiting run: by asking the person at the terminal, or by telling how to reply later."""

import argparse
import asyncio
import os
import shlex
import shutil
import sys
import tempfile
from datetime import UTC
from pathlib import Path

import grpc

from citewell import v1 as pb
from citewell._cli import WAITING, output, terminal
from citewell._cli.display import Display
from citewell._cli.follow import CommandFollower
from citewell._cli.input_files import read_text
from citewell._client.follower import CALL_TIMEOUT_S
from citewell.errors import InvalidArgument, from_rpc_error

_CHOICES = "[a]ccept, [e]dit, [r]emarks, [c]ancel, or reply [l]ater"
_EDITING_HELP = """<!--
'#' begins a section and '##' a part of it. The line below a heading says what to find out.
'(core)' marks a section that the report cannot do without.
With --execution dependency-driving, a line 'Builds on: HEADING' orders the research.
-->

"""
_FALLBACK_EDITORS = ("editor", "nano", "vi", "notepad")


def follower_with_dialogue(
    channel: grpc.aio.Channel, server: str, source: pb.RunRequest | str, display: Display, after_sequence: int = 0
) -> CommandFollower:
    on_pause = _Dialogue(channel, display).hold
    return CommandFollower(channel, server, source, display, on_pause=on_pause, after_sequence=after_sequence)


class _Dialogue:
    def __init__(self, channel: grpc.aio.Channel, display: Display) -> None:
        self._stub, self._display = pb.ResearchServiceStub(channel), display
        self._draft = ""

    async def hold(self, run: pb.ResearchRun) -> bool:
        """False if the run is left waiting."""
        if not terminal.can_ask():
            return False
        with self._display.suspended():
            terminal.tell("")
            _show(subject_of(run.pause))
            self._draft = run.pause.review.outline
            while True:
                try:
                    feedback = await (self._review() if run.pause.HasField("review") else _answers(run.pause))
                except EOFError:
                    terminal.tell("")
                    return False
                if feedback is None:
                    return False
                if await self._send(run, feedback):
                    return True

    async def _send(self, run: pb.ResearchRun, feedback: pb.Feedback) -> bool:
        """False if the person should try again."""
        request = pb.RespondRequest(run_id=run.id, pause_number=run.pause.number, feedback=feedback)
        try:
            await self._stub.Respond(request, timeout=CALL_TIMEOUT_S, wait_for_ready=True)
        except grpc.aio.AioRpcError as failure:
            terminal.tell(from_rpc_error(failure).message)
            # Someone else has replied, or the run has ended; its events will tell.
            return failure.code() == grpc.StatusCode.FAILED_PRECONDITION
        return True

    async def _review(self) -> pb.Feedback | None:
        while True:
            match (await _read_line(f"{_CHOICES}? ")).lower():
                case "a" | "accept" | "y" | "yes" | "ok":
                    return pb.Feedback(accepted=True)
                case "c" | "cancel":
                    return pb.Feedback(cancel=True)
                case "l" | "later":
                    return None
                case "r" | "remarks":
                    if remarks := await _read_line("What should change? "):
                        return pb.Feedback(revise_comment=remarks)
                case "e" | "edit":
                    try:
                        self._draft = await _edited(self._draft)
                    except InvalidArgument as error:
                        terminal.tell(error.message)
                    else:
                        return pb.Feedback(revise_outline=self._draft)


def subject_of(pause: pb.Pause) -> str:
    if pause.HasField("review"):
        return f"{pause.review.outline}\nRevisions left: {pause.review.revisions_left}\n"
    return "".join(f"{number}. {question}\n" for number, question in enumerate(pause.clarification.questions, 1))


def how_to_reply(run: pb.ResearchRun, arguments: argparse.Namespace) -> str:
    command = output.command_line(arguments.server, "runs", "respond", run.id)
    ways = ["--accept", "--comment TEXT", "--outline FILE", "--cancel"]
    if run.pause.HasField("clarification"):
        ways = [" ".join("--answer TEXT" for _ in run.pause.clarification.questions), "--accept", "--cancel"]
    until = run.pause.expire_time.ToDatetime(UTC).astimezone()
    lines = [f"  {command} --pause {run.pause.number} {way}\n" for way in ways]
    return f"The run waits until {until:%Y-%m-%d %H:%M %Z}. Reply with one of:\n{''.join(lines)}"


def leave_waiting(run: pb.ResearchRun, arguments: argparse.Namespace) -> int:
    """Tells how to reply later, and gives the command's exit code."""
    _show(("" if terminal.can_ask() else f"\n{subject_of(run.pause)}\n") + how_to_reply(run, arguments))
    return WAITING


def _show(text: str) -> None:
    for line in text.splitlines():
        terminal.tell(line)


async def _answers(pause: pb.Pause) -> pb.Feedback:
    terminal.tell("An empty answer skips its question.")
    texts = [await _read_line(f"{number}> ") for number in range(1, len(pause.clarification.questions) + 1)]
    return pb.Feedback(answers=pb.Answers(texts=texts))


async def _read_line(prompt: str) -> str:
    """Waits on the event loop, which may be serving the run, and where Ctrl-C can end the wait."""
    print(prompt, end="", file=sys.stderr, flush=True)
    loop, ready, descriptor = asyncio.get_running_loop(), asyncio.Event(), sys.stdin.fileno()
    try:
        loop.add_reader(descriptor, ready.set)
    except NotImplementedError:  # Windows
        return (await asyncio.to_thread(input)).strip()
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
    if not (line := os.read(descriptor, 65_536)):
        raise EOFError
    return line.decode(sys.stdin.encoding, errors="replace").strip()


async def _edited(outline: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or next(filter(shutil.which, _FALLBACK_EDITORS), "")
    if not editor.strip():
        raise InvalidArgument("No editor was found; set EDITOR.")
    with tempfile.TemporaryDirectory(prefix="citewell-") as folder:
        path = Path(folder) / "outline.md"
        path.write_text(_EDITING_HELP + outline, encoding="utf-8")
        try:
            # Stdout may be the report's file, so the editor gets the terminal that stderr is.
            process = await asyncio.create_subprocess_exec(*shlex.split(editor), path, stdout=sys.stderr)
            if await process.wait():
                raise InvalidArgument(f"{editor} ended with an error, so the outline stays as it was.")
            return read_text(str(path)).replace(_EDITING_HELP, "")
        except (OSError, ValueError) as error:
            raise InvalidArgument(f"Cannot edit with '{editor}': {getattr(error, 'strerror', error)}.") from None
