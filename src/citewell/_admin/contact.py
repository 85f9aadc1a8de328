"""Asks the person at the terminal, once, for the contact that Wikipedia wants."""

import argparse
import os
import sys

from citewell import v1 as pb
from citewell._cli import terminal
from citewell._server.contact import checked_contact, contact_file, has_address, keep_contact, kept_contact


def ask_for_contact(arguments: argparse.Namespace, request: pb.RunRequest) -> None:
    """A server has its own contact, so only a command that runs the suite itself asks."""
    if not terminal.can_ask() or arguments.server.strip() or not _is_for_the_web(arguments, request):
        return
    from citewell._server.settings import Settings
    from citewell.services.search.web.settings import WebSettings, provider_name

    home, web = Settings.load().home, WebSettings.load()
    providers = [provider_name(name) for name in request.scope.providers] or web.providers
    if web.contact or "wikipedia" not in providers or kept_contact(home) is not None:
        return
    terminal.tell("Wikipedia answers only programs that give their user's email address or URL.")
    terminal.tell("Citewell would send yours to the search providers and to the sites that it reads.")
    if (contact := _answer()) is None:
        return
    try:
        keep_contact(home, contact)
    except OSError as error:
        terminal.tell(f"Warning: Cannot write {contact_file(home)}: {error.strerror}. Set CITEWELL_CONTACT instead.")
        return
    if contact:
        terminal.tell(f"Kept in {contact_file(home)}.")
    else:
        terminal.tell("You will not be asked again. To give one later, set CITEWELL_CONTACT.")


def _is_for_the_web(arguments: argparse.Namespace, request: pb.RunRequest) -> bool:
    scope = request.scope
    if scope.HasField("web"):
        return scope.web
    # A follow-up may inherit a scope that has no web in it.
    return not (arguments.docs or scope.knowledge_bases or scope.urls or request.follow_up)


def _answer() -> str | None:
    """None at the end of input, which is no answer."""
    while True:
        print("Your email address or URL (Enter for none): ", end="", file=sys.stderr, flush=True)
        # Past the buffer of sys.stdin, which would swallow what is typed ahead for the run's own questions.
        line = os.read(sys.stdin.fileno(), 65_536).decode(errors="replace")
        if not line:
            terminal.tell("")
            return None
        if line.strip().lower() in ("", "n", "no", "none"):
            return ""
        try:
            contact = checked_contact(line)
        except ValueError as error:
            terminal.tell(f"It {error}.")
            continue
        if has_address(contact):
            return contact
        terminal.tell("That is neither an email address nor a URL that starts with http:// or https://.")
