"""Serper, which gives Google's results."""

from citewell import v1 as pb
from citewell.text.language import primary

from ..http import Reply
from .base import Call, Provider, out_of_quota
from .queries import day_range, site_terms
from .replies import Json


class Serper(Provider):
    general = True

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        language = primary(request.language) or "en"
        body = {"q": request.query + site_terms(request), "num": request.max_hits}
        body["hl"] = "zh-cn" if language == "zh" else language
        if days := day_range(request):
            body["tbs"] = f"cdr:1,cd_min:{days[0]:%m/%d/%Y},cd_max:{days[1]:%m/%d/%Y}"
        reply = await call.send(f"{self.url}/search", body=body, headers={"X-API-KEY": self.key})
        return [
            pb.ProviderHit(
                uri=result["link"].text,
                title=result["title"].text,
                snippets=[result["snippet"].text],
                publish_time=result["date"].date,
            )
            for result in Json.of(reply)["organic"]
        ]

    def check(self, reply: Reply) -> None:
        if reply.status == 400 and "credits" in Json.in_error(reply)["message"].text.lower():
            raise out_of_quota()
        super().check(reply)
