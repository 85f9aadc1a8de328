"""`runs watch` and `runs respond`."""

import argparse

from citewell import v1 as pb
from citewell._cli import dialogue, output, terminal
from citewell._cli.connection import connect
from citewell._cli.display import Display
from citewell._cli.input_files import read_text
from citewell._cli.stored_runs import get_run, whole_id
from citewell._client.follower import CALL_TIMEOUT_S, require_success


async def watch(arguments: argparse.Namespace) -> int:
    with Display(quiet=arguments.quiet, stream_report=not arguments.json) as display:
        async with connect(arguments) as channel:
            run_id = await whole_id(channel, arguments.run_id)
            run = await dialogue.follower_with_dialogue(channel, arguments.server, run_id, display).follow()
    return _outcome(run, arguments)


async def respond(arguments: argparse.Namespace) -> int:
    feedback = _feedback(arguments)
    with Display(quiet=arguments.quiet, stream_report=not arguments.json) as display:
        async with connect(arguments) as channel:
            run = await get_run(channel, arguments.run_id)
            number = arguments.pause or run.pause.number or len(run.exchanges) + 1
            request = pb.RespondRequest(run_id=run.id, pause_number=number, feedback=feedback)
            await pb.ResearchServiceStub(channel).Respond(request, timeout=CALL_TIMEOUT_S)
            follower = dialogue.follower_with_dialogue(channel, arguments.server, run.id, display, run.last_sequence)
            run = await follower.follow()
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
