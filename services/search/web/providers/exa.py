"""Exa's web search."""

from typing import Any

from citewell import v1 as pb

from ..http import Reply
from ..store import Rate
from .base import Call, Provider, out_of_quota
from .replies import Json

_MOST_CHARACTERS = 10_000


class Exa(Provider):
    general = True
    rate = Rate(5, burst=5)
    usual_s = 2.0

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        body: dict[str, Any] = {"query": request.query, "numResults": request.max_hits}
        body["contents"] = {"text": {"maxCharacters": _MOST_CHARACTERS}}
        if request.include_domains:
            body["includeDomains"] = list(request.include_domains)
        elif request.exclude_domains:
            body["excludeDomains"] = list(request.exclude_domains)
        if request.HasField("published_after"):
            body["startPublishedDate"] = request.published_after.ToJsonString()
        if request.HasField("published_before"):
            body["endPublishedDate"] = request.published_before.ToJsonString()
        reply = await call.send(f"{self.url}/search", body=body, headers={"x-api-key": self.key})
        return [
            pb.ProviderHit(
                uri=result["url"].text,
                title=result["title"].text,
                text=result["text"].text,
                content_type="text/markdown",
                publish_time=result["publishedDate"].date,
                authors=filter(None, [result["author"].text]),
            )
            for result in Json.of(reply)["results"]
        ]

    def check(self, reply: Reply) -> None:
        if reply.status == 402:
            raise out_of_quota()
        super().check(reply)
