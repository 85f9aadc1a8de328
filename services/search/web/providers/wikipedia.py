"""Wikipedia, in the language of the query. Articles are fetched as pages, for their tables and links."""

import re

from citewell import v1 as pb
from citewell._server.contact import has_address
from citewell._text.language import primary

from ..http import SET_A_CONTACT, Reply
from ..settings import WebSettings
from ..store import Rate
from .base import Call, Provider, ProviderError
from .markup import paragraphs_of
from .replies import Json

_MOST_HITS = 5
_LONGEST_SEARCH = 300


class Wikipedia(Provider):
    home = "wikipedia.org"
    connections = 1
    usual_s = 0.5

    def __init__(self, name: str, settings: WebSettings) -> None:
        super().__init__(name, settings)
        self._has_contact = has_address(settings.contact)
        # Wikimedia allows 200 requests a minute to a client that gives a contact, and at best 10 to others.
        self.rate = Rate(3, burst=10) if self._has_contact else Rate(10 / 60, burst=10)
        self.most_queries = 5 if self._has_contact or name in settings.provider_rates else 2

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        language = primary(request.language)
        url = self.url.replace("{language}", language if re.fullmatch("[a-z]{2,3}", language) else "en")
        # In lower case, AND, OR and NOT are words and not operators.
        words = [word.lower() for word in request.keywords]
        pages = await self._search(url, " ".join(words), call) if words else []
        if not pages and len(words) > 2:
            pages = await self._search(url, " OR ".join(words), call)
        return [
            pb.ProviderHit(
                uri=page["fullurl"].text,
                title=page["title"].text,
                text="\n\n".join(paragraphs_of(page["extract"].text)),
                publish_time=page["revisions"][0]["timestamp"].date,
            )
            for page in sorted(pages, key=lambda page: page["index"].number or 0)
            if "disambiguation" not in (page["pageprops"].value or ())
        ]

    async def _search(self, url: str, search: str, call: Call) -> list[Json]:
        # Extracts come as HTML: as plain text, they have 10⁶ as 106.
        params: dict[str, str | int] = {
            "action": "query", "format": "json", "formatversion": 2,
            "generator": "search", "gsrsearch": search[:_LONGEST_SEARCH], "gsrlimit": _MOST_HITS,
            "prop": "extracts|info|revisions|pageprops", "exintro": 1, "exlimit": _MOST_HITS,
            "inprop": "url", "rvprop": "timestamp", "ppprop": "disambiguation",
        }  # fmt: skip
        return list(Json.of(await call.send(f"{url}/w/api.php", params=params))["query"]["pages"])

    def check(self, reply: Reply) -> None:
        if reply.status in (403, 429) and not self._has_contact:
            cause = f"it answered {reply.summary} to a request with no contact; {SET_A_CONTACT}"
            is_barred = reply.status == 403
            raise ProviderError(cause, lasting=is_barred, throttled=not is_barred, retry_after=reply.retry_after)
        super().check(reply)
        # Its errors come with HTTP 200.
        if code := Json.of(reply)["error"]["code"].text:
            cause = f"it answered with the error {re.sub(r'[^a-zA-Z_-]', '', code)[:50]}"
            raise ProviderError(cause, throttled=code in ("maxlag", "ratelimited"), retry_after=reply.retry_after or 5)
