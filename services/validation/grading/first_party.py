"""Decides whether a page comes from the maker of what the question is about."""

import re
import unicodedata
from collections.abc import Iterator

from citewell import v1 as pb
from citewell.text.terms import STOP_WORDS

from .address import Address, SiteTable
from .known_makers import MAKERS, NOBODYS_NAMES
from .known_sites import Kind

_KNOWN_NAMES = frozenset(name for names in MAKERS for name in names.split())
_NOBODYS = frozenset(NOBODYS_NAMES.split()) | STOP_WORDS
_MAKER_SITES = {names: SiteTable(dict.fromkeys(sites.split(), True)) for names, sites in MAKERS.items()}

_WORD = re.compile(r"[^\W_]+(?:\+\+|#)?", re.ASCII)
_LONGEST_TEXT = 10_000
_LONGEST_NAME = 3
_USUAL_SUFFIX = re.compile(r"com|org|net|io|dev|ai|app|co|sh|rs|tech|cn|de|fr|jp|(?:com?|org)\.\w\w")
# What projects add when their bare name is taken: vuejs.org, ziglang.org, github.com/tokio-rs.
_ENDING = re.compile(r"(?:js|lang|project|-(?:rs|io|dev|org|ai))$")
_OFFICIAL_PART = frozenset({"docs", "doc", "documentation", "manual", "developer", "developers", "ir", "investor"})
_JUDGED_BY_NAME = (Kind.ORDINARY, Kind.CODE_HOST, Kind.DOCS_HOST)


class Subject:
    """The names in a plan's subject and question."""

    def __init__(self, plan: pb.Plan) -> None:
        subject, question = (unicodedata.normalize("NFKC", t[:_LONGEST_TEXT]) for t in (plan.subject, plan.question))
        text = f"{subject}\n{question}"
        self._phrases = {*_phrases(subject), *_phrases(question)}
        self._proper = {*_proper_names(subject), *_proper_names(question)}
        if subject[:1].isupper() and subject.lower() not in question and len(subject.split()) == 1:
            self._proper.add(_squeezed(subject))
        self._has_makers = plan.domain in (pb.DOMAIN_SOFTWARE, pb.DOMAIN_BUSINESS)
        self._topics = {word.lower() for word in _WORD.findall(subject or question) if len(word) > 2} - _NOBODYS
        self._makers = [
            (name, sites)
            for names, sites in _MAKER_SITES.items()
            for name in names.split()
            if name in self._phrases or (not name.isascii() and name in text)
        ]

    def first_party_reason(self, address: Address, kind: Kind) -> str | None:
        """Why the page is the subject's own, or None if that cannot be told."""
        if kind.tier == 4 or kind is Kind.UPLOADS:
            return None
        for name, sites in self._makers:
            if found := sites.find(address):
                return f'First-party: {found[0]} is an official source for "{name}".'
        if kind is Kind.MAKER:
            return self._documented_reason(address)
        return self._namesake_reason(address, kind) if kind in _JUDGED_BY_NAME else None

    def _documented_reason(self, address: Address) -> str | None:
        """A question may name a module or a command without naming the project that it is part of."""
        if self._makers or not _is_official_part(address):
            return None
        places = {word for part in (*address.subdomains, *address.path) for word in _WORD.findall(part)}
        if topics := self._topics & (places - _OFFICIAL_PART):
            return f'First-party: the official documentation of "{min(topics)}" on {address.host}.'
        return None

    def _namesake_reason(self, address: Address, kind: Kind) -> str | None:
        """Anyone can register a word, so a matching name needs two of three further signs."""
        owner, place = _owner(address, kind)
        for name in (_squeezed(owner), _squeezed(_ENDING.sub("", owner))):
            if name in _KNOWN_NAMES or name in _NOBODYS or name.isdigit():
                return None
            signs = (name in self._proper, self._has_makers, kind is not Kind.ORDINARY or _is_official_part(address))
            if len(name) > 1 and name in self._phrases and sum(signs) >= 2:
                return f'First-party, judging by its name: {place} is named after "{name}".'
        return None


def _owner(address: Address, kind: Kind) -> tuple[str, str]:
    """The name that only the page's publisher can use, and where it stands. Empty if there is none."""
    if kind is Kind.ORDINARY:
        usual = _USUAL_SUFFIX.fullmatch(address.suffix) and not address.rented
        return address.name if usual else "", address.domain
    labels = address.host.removeprefix("www.").split(".")
    if kind is Kind.DOCS_HOST and len(labels) == 3 and address.host != "pkg.go.dev":
        return labels[0], address.host
    depth = 2 if address.path[:1] in (("project",), ("package",), ("crates",), ("github.com",)) else 1
    path = address.path[:depth]
    return path[-1] if path else "", "/".join((address.host, *path))


def _is_official_part(address: Address) -> bool:
    return not _OFFICIAL_PART.isdisjoint((*address.subdomains, *address.path[:2]))


def _squeezed(name: str) -> str:
    return "".join(_WORD.findall(name)).lower()


def _runs(words: list[str]) -> Iterator[list[str]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + _LONGEST_NAME, len(words)) + 1):
            yield words[start:end]


def _phrases(text: str) -> Iterator[str]:
    """Words and short runs of them, joined as in a domain: "Node.js" gives node, js and nodejs."""
    return ("".join(run).lower() for run in _runs(_WORD.findall(text)))


def _proper_names(text: str) -> Iterator[str]:
    """The phrases that are written as names. A sentence's first capital shows nothing, nor does Title Case."""
    for sentence in re.split(r"[.?!:]\s|\n", text):
        words = _WORD.findall(sentence)
        if any(word[0].isupper() and len(word) > 1 and word.lower() in STOP_WORDS - {"us", "it"} for word in words[1:]):
            continue
        # Among Chinese characters, a Latin word is nearly always a name.
        borrowed = any(character.isalpha() and ord(character) > 0x2E7F for character in sentence)
        first = words[0] if words and words[0].istitle() and not borrowed else ""
        for run in _runs(words):
            if borrowed or all(not word.islower() for word in run):
                name = "".join(run)
                if name != first or first in words[1:]:
                    yield name.lower()
