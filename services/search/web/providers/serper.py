"""Serper, which gives Google's results."""

from citewell import v1 as pb
from citewell._text.language import primary

from ..http import Reply
from .base import Call, Provider, ProviderError, out_of_quota
from .queries import day_range, site_terms
from .replies import Json

# A free account is refused more.
_MOST_HITS = 10


class _PatternRefused(ProviderError):
    """Some free accounts may use no search operator."""


class Serper(Provider):
    general = True
    _takes_operators = True

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        language = primary(request.language) or "en"
        body: dict[str, str | int] = {"num": min(request.max_hits, _MOST_HITS)}
        body["hl"] = "zh-cn" if language == "zh" else language
        if days := day_range(request):
            body["tbs"] = f"cdr:1,cd_min:{days[0]:%m/%d/%Y},cd_max:{days[1]:%m/%d/%Y}"
        reply = await self._search(request, body, call)
        return [
            pb.ProviderHit(
                uri=result["link"].text,
                title=result["title"].text,
                snippets=[result["snippet"].text],
                publish_time=result["date"].date,
            )
            for result in Json.of(reply)["organic"]
        ]

    async def _search(self, request: pb.FindRequest, body: dict[str, str | int], call: Call) -> Reply:
        url, headers = f"{self.url}/search", {"X-API-KEY": self.key}
        sites = site_terms(request)
        if self._takes_operators or not sites:
            try:
                return await call.send(url, body=body | {"q": request.query + sites}, headers=headers)
            except _PatternRefused:
                self._takes_operators = False
        # As words, the sites still draw their own pages, and the filter is enforced on the results.
        words = [*request.keywords, *(request.include_domains if sites else ())]
        return await call.send(url, body=body | {"q": " ".join(words)}, headers=headers)

    def check(self, reply: Reply) -> None:
        message = Json.in_error(reply)["message"].text.lower() if reply.status == 400 else ""
        if "credits" in message:
            raise out_of_quota()
        if "pattern not allowed" in message:
            raise _PatternRefused("it does not allow this query on a free account")
        super().check(reply)
