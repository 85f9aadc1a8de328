"""Wikipedia's demand for a contact, and the providers that stand in when it refuses."""

import argparse
import os
import pty
import sys

import pytest

from citewell import v1 as pb
from citewell._admin.contact import ask_for_contact
from citewell._cli import ask, main
from citewell._server.contact import keep_contact, kept_contact
from citewell.errors import InvalidArgument
from citewell.services.search.web.settings import KEYLESS, WebSettings
from tests.support import web_providers as mocks
from tests.support.suite import suite_in_process
from tests.support.web import Listed, article, fixed, status
from tests.support.web_calls import OTTERS, on_shared_loop, search, uris, warned
from tests.support.web_providers import serve_providers

QUESTION = "What limits the efficiency of perovskite solar cells?"
LEAD = "The efficiency of perovskite solar cells is limited by recombination at defects and at the interfaces."
ABSTRACT = "We show that ion migration limits the efficiency of perovskite solar cells, and lowers their voltage."
CONTACT = "ops@example.test"


@pytest.fixture
def keyless(site, api, monkeypatch):
    """The four default providers, of which Wikipedia wants a contact."""
    page = mocks.wikimedia(fixed(article("Perovskite solar cell", LEAD, "They are made of thin films.")))
    articles = [Listed(site.route("/wiki/Perovskite", page), "Perovskite solar cell", LEAD)]
    papers = [Listed(f"{site.url}/paper", "Ion migration in perovskite solar cells", ABSTRACT, "2024-05-17")]
    handlers = {"wikipedia": mocks.wikimedia(mocks.wikipedia(articles)), "stackexchange": mocks.stackexchange([])}
    variables = serve_providers(api, papers, "arxiv", "crossref", **handlers)
    variables |= {"CITEWELL_WEB_PATIENCE_S": "30", "CITEWELL_PROVIDER_RATES": "arxiv=100,crossref=100"}
    for name, value in site.environment(**variables).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CITEWELL_SEARCH_PROVIDERS")


def asked(api) -> set[str]:
    return {request.path.split("/")[1] for request in api.requests}


@pytest.mark.slow
@pytest.mark.usefixtures("keyless")
@pytest.mark.parametrize("contact", ["", CONTACT])
async def test_the_readmes_web_question_gives_a_report(contact, home):
    keep_contact(home, contact)
    async with suite_in_process() as gateway:
        run = (await gateway.ask(QUESTION, depth=pb.DEPTH_QUICK)).run
    assert run.state == pb.RUN_STATE_SUCCEEDED
    assert (LEAD if contact else ABSTRACT) in run.report.markdown
    assert any("set CITEWELL_CONTACT" in warning.message for warning in run.warnings) == (not contact)


@on_shared_loop
@pytest.mark.usefixtures("keyless")
@pytest.mark.parametrize(
    ("scope", "providers"),
    [
        ({}, set(KEYLESS)),
        ({"exclude_domains": ["arxiv.org"]}, set(KEYLESS) - {"arxiv"}),
        ({"providers": ["wikipedia"]}, {"wikipedia"}),
    ],
)
async def test_when_one_fails_the_other_keyless_ones_that_the_scope_allows_are_asked(scope, providers, start_web, api):
    found = await search(await start_web(), QUESTION, "perovskite", **scope)
    assert (asked(api), found.failed) == (providers, "providers" in scope)
    assert "CITEWELL_CONTACT" in warned(found, "PROVIDER_FAILED")["wikipedia"]
    # A run tells a warning once only if every search words it alike.
    assert not any(name in warned(found, "NO_WEB_PROVIDER").get("", "") for name in KEYLESS)
    assert len(api.asked("/wikipedia/w/api.php")) == 1


@on_shared_loop
@pytest.mark.usefixtures("keyless")
async def test_a_stand_in_that_has_no_turn_yet_is_not_called_failed(start_web):
    web = await start_web(provider_rates="arxiv=0.1,crossref=100", web_patience_s=0.2)
    for query in (QUESTION, "perovskite"):
        found = await search(web, query)
        assert (len(found.pages), list(warned(found, "PROVIDER_FAILED"))) == (1, ["wikipedia"])


@pytest.mark.slow
@pytest.mark.usefixtures("keyless")
async def test_a_running_server_takes_up_a_contact_that_is_kept_later(home):
    async with suite_in_process() as gateway:
        assert LEAD not in (await gateway.ask(QUESTION, depth=pb.DEPTH_QUICK)).run.report.markdown
        keep_contact(home, CONTACT)
        assert LEAD in (await gateway.ask(QUESTION, depth=pb.DEPTH_QUICK)).run.report.markdown


@on_shared_loop
async def test_nothing_stands_in_while_a_general_provider_answers(start_web, site, api):
    url = site.page("/otters", "Otters", OTTERS)
    web = await start_web(serve_providers(api, site.documents, "searxng", "crossref", wikipedia=status(403)))
    assert (uris(await search(web)), asked(api)) == ([url], {"searxng", "wikipedia"})


@on_shared_loop
async def test_a_refused_article_names_the_setting_and_is_read_once_that_is_set(start_web, site, api):
    api.fallback = mocks.wikimedia(fixed(article("Otters", OTTERS)))
    url = "http://en.wikipedia.org/wiki/Otter"
    # The stub resolver does not know that host, so the request goes to the loopback proxy.
    variables = serve_providers(site, [Listed(url, "Otters", "")], "searxng") | {"HTTP_PROXY": api.url}
    assert "set CITEWELL_CONTACT" in warned(await search(await start_web(variables)), "PAGE_SKIPPED")[url]
    assert uris(await search(await start_web(variables, contact=CONTACT))) == [url]


@pytest.fixture
def answer(monkeypatch, capsys):
    """Prepares `citewell ask` on a terminal on which the lines have been typed, and returns what it said."""
    keyboard, screen = pty.openpty()

    def prepare(lines: str, *flags: str, is_terminal: bool = True) -> str:
        parser = argparse.ArgumentParser()
        ask.add_arguments(parser)
        arguments = parser.parse_args([QUESTION, *flags])
        os.write(keyboard, lines.encode())
        monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
        ask_for_contact(arguments, ask.build_request(arguments))
        return capsys.readouterr().err

    monkeypatch.delenv("CITEWELL_SEARCH_PROVIDERS", raising=False)
    with os.fdopen(screen) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield prepare
    os.close(keyboard)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        (f" {CONTACT} \n", CONTACT),
        ("me\nrené@example.test\na@b.test\x1b[A\nhttps://example.test/bot\n", "https://example.test/bot"),
        ("\n", ""),
        ("No\n", ""),
    ],
)
def test_a_terminal_is_asked_once_and_the_home_keeps_the_answer(typed, kept, answer, home):
    assert answer(typed).count("(Enter for none)") == max(1, typed.count("\n"))
    assert (kept_contact(home), WebSettings.of_home(home).contact) == (kept, kept)
    assert answer("\n") == ""


def test_the_end_of_input_is_no_answer(answer, home):
    assert "not be asked again" not in answer("\x04") and kept_contact(home) is None


@pytest.mark.parametrize(
    "flags",
    [
        ("--kb", "notes"),
        ("--docs", __file__),
        ("--provider", "arxiv"),
        ("--server", "127.0.0.1:1"),
        ("--follow-up", "--conversation", "c"),
    ],
)
def test_no_question_that_cannot_reach_wikipedia_from_here_asks(flags, answer, home):
    assert (answer("\n", *flags), kept_contact(home)) == ("", None)


def test_a_pipe_is_not_asked_and_the_variable_comes_first(answer, home, monkeypatch):
    assert answer("\n", is_terminal=False) == ""
    monkeypatch.setenv("CITEWELL_CONTACT", CONTACT)
    assert (answer("\n"), kept_contact(home)) == ("", None)
    keep_contact(home, "other@example.test")
    assert WebSettings.of_home(home).contact == CONTACT


def test_an_edited_file_is_read_as_saved_or_named(home):
    home.mkdir()
    (home / "contact").write_bytes(f"\ufeff{CONTACT}\r\n".encode())
    assert kept_contact(home) == CONTACT
    for content in (f"{CONTACT}\nX-Injected: 1".encode(), CONTACT.encode("utf-16")):
        (home / "contact").write_bytes(content)
        with pytest.raises(InvalidArgument, match=f"The contact in {home / 'contact'} must be"):
            WebSettings.of_home(home)


@pytest.mark.usefixtures("keyless")
def test_doctor_asks_for_a_contact_until_there_is_one(home, capsys):
    assert main(["doctor", "--only", "search"]) == 1
    assert "No contact is set" in capsys.readouterr().out
    keep_contact(home, CONTACT)
    assert main(["doctor", "--only", "search"]) == 0
    assert "Requests carry the contact" in capsys.readouterr().out
