"""What can be told from the web page's files without a browser."""

import re
from pathlib import Path

import pytest

from citewell import v1 as pb
from citewell._client.uploads import unwanted
from citewell._server.file_formats import SUFFIXES

WEB = Path(__file__).parents[2] / "gateway" / "api" / "web"
SCRIPTS = "\n".join(file.read_text("utf-8") for file in WEB.rglob("*.js") if file.parent.name != "strings")


def strings(language):
    return dict(re.findall(r'(?m)^  "(.+?)":\s+"(.*)",$', (WEB / "strings" / f"{language}.js").read_text("utf-8")))


def test_both_languages_have_the_same_strings_with_the_same_places():
    def places(language):
        plain = {key: text for key, text in strings(language).items() if not key.endswith(".one")}
        return {key: sorted(re.findall(r"\{\w+\}", text)) for key, text in plain.items()}

    assert places("en") == places("zh") != {}


def test_every_string_that_a_script_names_exists():
    named = set(re.findall(r'\bt\("([\w.]+)"', SCRIPTS))
    assert named and not named - set(strings("en"))


@pytest.mark.parametrize(
    "enum",
    [
        pb.RunState,
        pb.Stage,
        pb.Depth,
        pb.DecisionReason,
        pb.CheckMethod,
        pb.RefineAction,
        pb.Mode,
        pb.CellState,
        pb.DocumentStatus,
    ],
)
def test_every_value_that_the_page_shows_has_its_words(enum):
    assert not {name for name, number in enum.items() if number} - set(strings("en"))


def test_no_script_turns_text_into_markup():
    assert not re.findall(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|\beval\(", SCRIPTS)


def test_a_folder_keeps_back_the_keys_and_build_output_that_the_command_does():
    names = ("BUILT", "LOCK_FILE", "SECRET_NAME", "SECRET_TEXT", "SECRET_SETTING")
    assert [name for name in names if f"`{getattr(unwanted, name)}`" not in SCRIPTS] == []


def test_a_folder_gives_every_kind_of_file_that_the_server_reads():
    readable = re.search(r"READABLE =\s+/(.+)/i;", SCRIPTS)[1]
    assert [suffix for suffix in SUFFIXES if not re.fullmatch(readable, suffix)] == []
