"""Tells from an address alone what kind of site it is, and whether the page lies in a less trusted part of it."""

import re

from .address import Address, SiteTable
from .known_makers import MAKERS
from .known_sites import SITES, Kind

_KNOWN = SiteTable(
    {site: Kind.MAKER for sites in MAKERS.values() for site in sites.split()}
    | {site: kind for kind, sites in SITES.items() for site in sites.split()}
)
_CODE_HOSTS = frozenset(SITES[Kind.CODE_HOST].split())
_GOVERNMENT_SUFFIX = re.compile(r"gov|mil|int|(?:\w+\.)?(?:gov|gouv|gob|govt|mil)\.\w\w|go\.(?:jp|kr|id|th|ke)")
_ACADEMIC_SUFFIX = re.compile(r"edu|(?:\w+\.)?(?:edu|ac)\.\w\w")

_FORUM_HOST = re.compile(
    r"\w*forums?|discuss(?:ions?)?|discourse|\w*community|bbs|club|answers|ask|lists?|mail|mailman|mailarchive|lore"
    r"|bugs?|bugzilla|issues|jira|tracker|trac"
)
_FORUM_PATH = re.compile(
    r"/(?:forums?|bbs|discussions|pipermail|mailman|bugzilla|viewtopic\.php|showthread\.php)/"
    r"|/(?:issues|pull|merge_requests|ticket|thread)/\d+/"
)
_REPOSITORY_TALK = frozenset({"issues", "pull", "pulls", "pull-requests", "merge_requests", "discussions"})
_PERSONAL = re.compile(r"people|personal|users?|homes?|homepages?|students?|staff|faculty|blogs?|sites|pages")
_OPINION = re.compile(r"opinions?|commentisfree|blogs?|columnists?|letters|sponsored|paidpost|press-releases?")

_DISCUSSION = 4, "a forum, mailing list or issue tracker, where anyone can post"
_WIKI = 3, "a wiki or community page, which its readers write"


def kind_of(address: Address) -> Kind:
    if found := _KNOWN.find(address):
        return found[1]
    # Some governments list their own hosts among the rented suffixes, as with service.gov.uk.
    if _GOVERNMENT_SUFFIX.fullmatch(address.suffix) and (not address.rented or address.suffix.count(".") > 1):
        return Kind.GOVERNMENT
    if _ACADEMIC_SUFFIX.fullmatch(address.suffix) and not address.rented:
        return Kind.UNIVERSITY
    return Kind.ORDINARY


def lesser_part(address: Address, kind: Kind) -> tuple[int, str] | None:
    """For a page that the site's owner does not vouch for: the best tier that it can have, and what it is."""
    if address.host.removeprefix("www.") in _CODE_HOSTS:
        return _lesser_part_of_repository(address.path)
    if _is_discussion(address, kind):
        return _DISCUSSION
    top = (*address.subdomains, *address.path[:1])
    if kind is not Kind.WIKI and not {"wiki", "cwiki", "community"}.isdisjoint(top):
        return _WIKI
    if any(part.startswith("~") for part in address.path[:2]) or "people" in address.subdomains:
        return 3, "a personal page"
    if kind is Kind.UNIVERSITY and any(map(_PERSONAL.fullmatch, top)) and address.path[:1] != ("sites",):
        return 3, "a personal page or blog"
    if kind in (Kind.NEWS, Kind.JOURNAL) and any(map(_OPINION.fullmatch, (*top, *address.path[1:4]))):
        return 3, "an opinion piece, a blog or paid content"
    if kind is Kind.STANDARDS and any(part.startswith("draft-") for part in address.path):
        return 3, "a draft, which anyone can submit"
    return None


def _lesser_part_of_repository(path: tuple[str, ...]) -> tuple[int, str] | None:
    # The section follows the owner and the name, or GitLab's "-" where groups are nested.
    start = path.index("-") + 1 if "-" in path else 2
    section = path[start] if start < len(path) else ""
    if section in _REPOSITORY_TALK:
        return _DISCUSSION
    return _WIKI if section in ("wiki", "wikis") else None


def _is_discussion(address: Address, kind: Kind) -> bool:
    # These have their own way of naming things: a journal has issues, and a wiki an article on forums.
    if kind in (Kind.QUESTIONS, Kind.WIKI, Kind.JOURNAL, Kind.PROCEEDINGS, Kind.PREPRINTS, Kind.RESOLVER):
        return False
    if any(map(_FORUM_HOST.fullmatch, address.subdomains)):
        return True
    is_manual = kind is Kind.DOCS_HOST or "docs" in (*address.subdomains, *address.path[:1])
    return not is_manual and _FORUM_PATH.search("/".join(("", *address.path[:4], ""))) is not None
