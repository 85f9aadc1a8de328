"""The dialogue on the command line, against a gateway over scripted services."""

import asyncio
import json
import os
import pty
import shlex
import subprocess
import sys

import pytest

from citewell import v1 as pb
from tests.support.suite import COMMAND, environment, run_command

pytestmark = pytest.mark.slow


async def test_without_a_terminal_the_printed_commands_reply(gateway, services, tmp_path):
    asked = await run_command("ask", "Otters", "--review-outline", "--json", "--server", gateway.address)
    assert (asked.returncode, json.loads(asked.stdout)["state"]) == (3, "RUN_STATE_WAITING")
    [printed] = [line for line in asked.stderr.splitlines() if line.endswith("--outline FILE")]
    outline = tmp_path / "outline.txt"
    outline.write_text("# Paws\r\n# 毛皮\r\n", "utf-16")
    edited = await run_command(*shlex.split(printed)[1:-1], outline)
    assert edited.returncode == 3 and "Revisions left: 2" in edited.stderr
    assert [section.heading for section in services.requests["plan"][1].outline] == ["Paws", "毛皮"]
    [printed] = [line for line in edited.stderr.splitlines() if line.endswith("--accept")]
    accepted = await run_command(*shlex.split(printed)[1:])
    assert accepted.returncode == 0 and accepted.stdout.startswith("# Otters")


async def test_in_a_terminal_the_command_holds_the_dialogue(gateway, services, tmp_path):
    # Its first edit makes a cycle, and its second mends that in the text which the first left.
    editor = tmp_path / "my editor.py"
    editor.write_text(
        "import pathlib, sys\n"
        "path = pathlib.Path(sys.argv[1])\n"
        "text = path.read_text()\n"
        "path.write_text(text.replace('Builds on: Fur', '') if '# Fur' in text else text + '# Fur\\nBuilds on: Fur')\n"
    )
    keyboard, screen = pty.openpty()
    process = await asyncio.create_subprocess_exec(
        *(*COMMAND, "ask", "Otters", "--clarify", "--review-outline", "--server", gateway.address),
        env=environment(VISUAL=shlex.join([sys.executable, str(editor)])),
        stdin=screen,
        stdout=subprocess.PIPE,
        stderr=screen,
    )
    shown = bytearray()
    asyncio.get_running_loop().add_reader(keyboard, lambda: shown.extend(os.read(keyboard, 4096)))
    try:
        os.write(keyboard, b"Sea otters\nwhat?\ne\nE\nr\nShorter\na\n")
        report, _ = await asyncio.wait_for(process.communicate(), 120)
    finally:
        asyncio.get_running_loop().remove_reader(keyboard)
        os.close(keyboard)
        os.close(screen)
        if process.returncode is None:
            process.kill()
    assert process.returncode == 0 and report.startswith(b"# Otters") and b"has a cycle" in shown
    first, edited, remarked = services.requests["plan"]
    assert first.clarifications == [pb.Turn(question="Which otters?", answer="Sea otters")]
    assert [section.heading for section in edited.outline] == ["Part 1", "Part 2", "Fur"]
    assert remarked.remarks == "Shorter"
