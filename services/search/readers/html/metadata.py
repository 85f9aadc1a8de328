"""What a page says about itself: title, authors, date and address."""

import html
import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from citewell import v1 as pb
from citewell._text.status import status_named

from ..dates import parse_date, stated_date
from ..outline import clean_heading
from ..writer import tidy
from .tree import Element, select, text_of

_DATES = (
    "article:modified_time", "datemodified", "og:updated_time", "dcterms.modified", "article:published_time",
    "datepublished", "citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued", "dcterms.date",
    "dc.date", "date", "pubdate", "publishdate", "publish_date", "publish-date", "parsely-pub-date", "sailthru.date",
)  # fmt: skip
_AUTHORS = ("citation_author", "author", "dc.creator", "dcterms.creator", "article:author", "parsely-author")
_STATUSES = ("status", "document-status", "creativeworkstatus")
_SEPARATOR = re.compile(r" [-–—|·»:]{1,2} | ?[|｜] ?|(?<=[^\x00-\x7f])(?:[_-]|——?)|_(?=[^\x00-\x7f])")
_WORKS = re.compile("Article|Posting|Report|WebPage|Question|Recipe|HowTo")


class Metadata:
    def __init__(self, root: Element, source: str) -> None:
        self._root, self._source = root, source
        self._tags: dict[str, list[str]] = {}
        for tag in root.iter("meta"):
            name = tag.get("property") or tag.get("name") or tag.get("itemprop")
            if name and (content := tidy(tag.get("content", ""))):
                self._tags.setdefault(name.lower(), []).append(content)
        self._works = list(_works(root))

    def tag(self, name: str) -> str:
        return " ".join(self._tags.get(name, [])[:1])

    def title(self, headings: list[str]) -> str:
        """The title without the site's name, as far as the page's headings or tags tell which part that is."""
        title = self.tag("citation_title") or tidy(self._root.findtext(".//title") or "")[:1000] or self.tag("og:title")
        site = self.tag("og:site_name").lower()
        cuts = list(_SEPARATOR.finditer(title))
        parts = [title, *(title[: cut.start()] for cut in reversed(cuts)), *(title[cut.end() :] for cut in cuts)]
        known = {_letters(name) for name in headings} - {_letters(site)}
        for part in parts:
            if _letters(part) in known:
                return part
        if cuts and site and title[: cuts[0].start()].lower() == site:
            return title[cuts[0].end() :]
        if cuts:
            head, tail = title[: cuts[-1].start()], title[cuts[-1].end() :].lower()
            if tail == site or "|" in cuts[-1][0] or head == self.tag("og:title") or tail.endswith("documentation"):
                return head
        return title or "".join(headings[:1])

    def authors(self) -> list[str]:
        stated = [name for work in self._works for name in _names(work.get("author"))]
        for names in (self._tags.get(_AUTHORS[0], []), stated, *(self._tags.get(tag, []) for tag in _AUTHORS[1:])):
            if people := [re.sub(r"^[Bb]y ", "", name) for name in names if _is_name(name)]:
                return list(dict.fromkeys(people))[:50]
        links = select(self._root, "/descendant::a[@rel='author'][normalize-space()][1]")
        return [tidy(text_of(link))[:150] for link in links]

    def date(self, main_text: str) -> datetime | None:
        stated = [str(work.get(key, "")) for key in ("dateModified", "datePublished") for work in self._works]
        stated += map(self.tag, _DATES)
        if date := next(filter(None, map(parse_date, stated)), None):
            return date
        # Of a page's many times, only one that is marked as its own, or is the only one, is about the page.
        times = list(self._root.iter("time"))
        for time in times:
            marks = " ".join(f"{name!s} {value!s}" for name, value in time.items())
            is_own = len(times) == 1 or re.search("datePublished|dateModified|pubdate|published|entry-date", marks)
            if is_own and (date := parse_date(time.get("datetime") or text_of(time))):
                return date
        # A manual has many thousands of spans, and seldom any of these words.
        for name in filter(self._source.__contains__, ("publish", "pubtime", "pubdate", "post-date")):
            marked = select(self._root, f"/descendant::span[contains(@class, '{name}') or contains(@id, '{name}')]")
            if len(marked) == 1 and (date := parse_date(text_of(marked[0]))):
                return date
        footers = select(self._root, "//footer | /html/body/div[contains(@class, 'footer')]")
        return stated_date(main_text) or stated_date(tidy(" ".join(map(text_of, footers))))

    def parent(self) -> str:
        """The chapter that a manual's page is part of. It tells what a page called "Restrictions" is about."""
        links = select(self._root, "(head/link[@rel='up'] | body/div[1]//a[@accesskey='u'])[@title]")
        return clean_heading(links[0].get("title", "")) if links else ""

    def status(self) -> pb.DocumentStatus.ValueType:
        stated = [*(str(work.get("creativeWorkStatus", "")) for work in self._works), *map(self.tag, _STATUSES)]
        if self.tag("dcterms.isreplacedby") or self.tag("dc.relation.isreplacedby"):
            return pb.DOCUMENT_STATUS_SUPERSEDED
        return max(map(status_named, stated))

    def is_paywalled(self) -> bool:
        locked = any(str(work.get("isAccessibleForFree")).lower() == "false" for work in self._works)
        return locked or self.tag("article:content_tier") == "locked"


def _is_name(text: str) -> bool:
    return len(text) < 150 and "://" not in text and any(c.isalpha() for c in text)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", clean_heading(text).lower())


def _works(root: Element) -> Iterator[dict[str, Any]]:
    """The JSON-LD records that describe the page."""
    for script in root.iter("script"):
        if script.get("type") != "application/ld+json":
            continue
        try:
            data = json.loads(script.text or "", strict=False)
        except (ValueError, RecursionError):
            continue
        for record in _listed(data.get("@graph", data) if isinstance(data, dict) else data):
            if isinstance(record, dict) and _WORKS.search(str(record.get("@type"))):
                yield record


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _names(value: object) -> list[str]:
    names = (entry.get("name") if isinstance(entry, dict) else entry for entry in _listed(value))
    return [tidy(html.unescape(name)) for name in names if isinstance(name, str)]
