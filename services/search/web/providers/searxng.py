"""SearXNG, a metasearch engine that the operator runs."""

import re
from datetime import UTC, datetime

from citewell import v1 as pb

from ..http import Reply
from ..store import Rate
from .base import Call, Provider, ProviderError
from .queries import first_day, site_terms
from .replies import Json

# At the start of a word these pick an engine, a language or a timeout, or redirect to another site.
_COMMAND = re.compile(r"(?<!\S)[!:<]+(?=\w)|(?<!\S)!!(?!\S)")
_RANGE_DAYS = {"day": 1, "month": 28, "year": 365}
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[A-Z]{2})?")


class Searxng(Provider):
    general = True
    rate = Rate(20, burst=60)
    connections = 64
    usual_s = 1.5

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        params = {"q": _COMMAND.sub("", request.query) + site_terms(request), "format": "json"}
        if language := _LANGUAGE.match(request.language):
            params["language"] = language[0]
        if first := first_day(request):
            days = (datetime.now(UTC).date() - first).days
            if span := next((name for name, most in _RANGE_DAYS.items() if days < most), None):
                params["time_range"] = span
        reply = Json.of(await call.send(f"{self.url.removesuffix('/search')}/search", params=params))
        if not reply["results"] and reply["unresponsive_engines"]:
            raise ProviderError("it found nothing, and some of its engines did not answer")
        return [
            pb.ProviderHit(
                uri=result["url"].text,
                title=result["title"].text,
                snippets=[result["content"].text],
                publish_time=result["publishedDate"].date,
                signals=pb.SourceSignals(doi=result["doi"].text, venue=result["journal"].text),
            )
            for result in reply["results"]
        ]

    def check(self, reply: Reply) -> None:
        if reply.status == 403:
            raise ProviderError("its JSON format is off; add json to search.formats in its settings.yml")
        super().check(reply)
