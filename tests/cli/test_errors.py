"""Whatever is wrong, the answer is one line and the right exit code."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell._cli import main
from citewell._reports.json_form import as_json
from citewell._server.controls import printable
from tests.support.suite import free_address, run_command


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "name a command"),
        (["asks"], "invalid choice"),
        (["ask"], "required: QUESTION"),
        (["ask", "  "], "The question is empty."),
        (["ask", "x" * 10_001], "the limit is 10,000"),
        (["ask", "caf\udce9"], "neither UTF-8"),
        (["ask", "Why", "not"], "unrecognized arguments: not"),
        (["ask", "Why?", "--colour\x1b[31m\nred"], "unrecognized arguments"),
        (["ask", "Why?", "--depth", "bottomless"], "invalid choice"),
        (["ask", "Why?", "--max-rounds", "11"], "--max-rounds must be from 1 to 10"),
        (["ask", "Why?", "--max-sources", "9" * 20], "not a whole number"),
        (["ask", "Why?", "--since", "yesterday"], "not a date"),
        (["ask", "Why?", "--since", "2025-02-01", "--until", "2025-01-01"], "--since is later than --until"),
        (["ask", "Why?", "--language", "plain English"], "not a language tag"),
        (["ask", "Why?", "--docs", "missing"], "There is no file or folder missing."),
        (["ask", "Why?", "--docs", ""], "is empty"),
        (["ask", "Why?", "-o", "report.exe"], ".md, .html, .docx, .pdf, .json, .bib, .zip, .csv or .xlsx"),
        (["ask", "Why?", "-o", "missing/report.md"], "Cannot write missing/report.md"),
        (["ask", "Why?", "--server", "http://127.0.0.1:1"], "write HOST:PORT"),
        (["verify", "Tides follow the Moon."], """echo '{"claim": "…", "evidence": "…"}' | citewell verify -"""),
        (["verify", "Tides follow the Moon. " * 50], "(or leave the evidence out, and add --docs PATH)"),
        (["verify", "~5% of tides are late."], "To check one sentence"),
        (["batch", "Why?"], "There is no file 'Why?'. For one question, use `citewell ask`."),
        (["runs"], "required: ACTION"),
        (["runs", "list", "--limit", "-1"], "not a whole number"),
        (["runs", "export", "a1", ""], "is empty"),
        (["runs", "respond", "a1", "--accept", "--pause", "0"], "not a whole number from 1"),
        (["kb", "add", "a", "http://127.0.0.1:1", "--max-pages", "9" * 11], "not a whole number"),
        (["backup", ""], "is empty"),
        (["serve", "everything"], "invalid choice"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_wrong_usage_is_found_before_anything_starts(words, expected, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    status = main(words)
    printed = capsys.readouterr()
    assert (status, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert printed.err.startswith("citewell: ") and expected in printed.err and "\x1b" not in printed.err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
async def test_an_unreachable_server_is_named():
    address = free_address()
    result = await run_command("runs", "list", "--server", address)
    assert result.returncode == 1
    assert result.stderr == f"citewell: Cannot reach a gateway at {address}; is `citewell serve` running there?\n"


async def test_an_address_in_use_is_one_line(server):
    result = await run_command("serve", "confidence", "--grpc", server.address)
    assert (result.returncode, result.stderr) == (1, f"citewell: Cannot listen on {server.address}; is it in use?\n")


@pytest.mark.slow
async def test_a_damaged_database_is_one_line(home):
    home.mkdir()
    (home / "gateway.db").write_text("Not a database. " * 100)
    result = await run_command("runs", "list")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "gateway.db" in result.stderr


def test_help_and_version_load_nothing_heavy():
    script = (
        "import sys; from citewell._cli import main; main(['--version']);"
        "print(sorted({'grpc', 'pydantic', 'sqlalchemy', 'rich'} & set(sys.modules)))"
    )
    version, loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert version.startswith("citewell 0.") and loaded == "[]"


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_json_keeps_every_character_but_shows_no_control(text):
    printed = as_json([text])
    assert json.loads(printed) == [text] and printable(printed) == printed
