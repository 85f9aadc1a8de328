"""Picks the links that lead from hits to first-party pages, for a search without a general web provider."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote, urlsplit

from citewell import v1 as pb
from citewell.text.terms import terms

from .hits import Candidate
from .results import Page
from .urls import clean_url, page_key, site_of

# On these, the path names the project.
_CODE_HOSTS = ("github.com", "gitlab.com", "codeberg.org")
_MANUAL_HOST = re.compile(r"(docs?|developers?|dev|learn|manual|pkg)\.|.*\.(readthedocs\.io|gov|gov\.\w\w|int)$")
_OFFICIAL = re.compile(
    r"official (web ?)?(site|page|doc)|官方网站|官网|offizielle|site officiel|sitio (web )?oficial", re.I
)
_NOT_A_PAGE = re.compile(r"\.(png|jpe?g|gif|svg|webp|ico|css|js|mp[34]|webm|woff2?|zip|gz|bz2|xz|exe|dmg|whl)$", re.I)
_MOST_LINKS_WEIGHED = 2000
_MOST_FROM_A_SITE = 3


def may_be_a_page(url: str) -> bool:
    return not _NOT_A_PAGE.search(urlsplit(url).path)


def _first_party_score(url: str, text: str, subject: set[str]) -> int:
    parts = urlsplit(url)
    host = parts.hostname or ""
    # Only the name that an owner registers counts: anyone can put a product's name in front of their own.
    labels = host.split(".")
    owner = (
        parts.path.split("/")[1:3]
        if host in _CODE_HOSTS
        else labels[-3 if host.endswith("readthedocs.io") else -2 : -1]
    )
    is_named = bool(subject.intersection(terms(" ".join(owner))))
    shared = len(subject.intersection(terms(f"{text} {unquote(parts.path)}")))
    if is_named or _OFFICIAL.search(text):
        return 3 + shared
    return 1 + shared if shared and _MANUAL_HOST.match(host) else 0


def first_party_links(pages: Sequence[Page], asked: str, seen: Iterable[str]) -> list[Candidate]:
    """The best first. `asked` holds the question and the queries, and `seen` the page keys to leave out."""
    subject, skipped = set(terms(asked)), set(seen)
    found: dict[str, tuple[int, Candidate]] = {}
    for page in pages:
        for link, text, in_main_text in page.document.links[:_MOST_LINKS_WEIGHED]:
            try:
                if not (in_main_text or _OFFICIAL.search(text)) or site_of(link) == site_of(page.uri):
                    continue
                url = clean_url(link)
            except ValueError:
                continue
            score, key = _first_party_score(url, text, subject), page_key(url)
            if score and key not in skipped and may_be_a_page(url):
                total, candidate = found.get(key) or (0, Candidate(pb.ProviderHit(uri=url), ["link"], dict(page.ranks)))
                found[key] = (total + score, candidate)
    by_site: dict[str, int] = {}
    chosen = []
    for _, candidate in sorted(found.values(), key=lambda entry: -entry[0]):
        site = site_of(candidate.hit.uri)
        by_site[site] = by_site.get(site, 0) + 1
        if by_site[site] <= _MOST_FROM_A_SITE:
            chosen.append(candidate)
    return chosen
