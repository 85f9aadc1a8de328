"""Brave's web search."""

from citewell import v1 as pb
from citewell._text.language import primary

from ..http import Reply, seconds_until
from ..store import Rate
from .base import Call, Provider, ProviderError, out_of_quota
from .markup import without_tags
from .queries import day_range, site_terms
from .replies import Json

_MOST_CHARACTERS, _MOST_WORDS = 400, 50
# It refuses a language that it does not know, and spells some in its own way.
_LANGUAGES = {"zh": "zh-hans", "ja": "jp", "pt": "pt-br"} | {
    code: code for code in ("ar", "de", "en", "es", "fr", "he", "hi", "it", "ko", "nl", "pl", "ru", "sv", "th", "tr")
}


class Brave(Provider):
    general = True
    # That of the smallest plan. Each reply states the real one.
    rate = Rate(1)

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        sites = site_terms(request)
        sites = sites if len(sites) < _MOST_CHARACTERS / 2 else ""
        words = request.query[: _MOST_CHARACTERS - len(sites)].split()[: _MOST_WORDS - len(sites.split())]
        params: dict[str, str | int] = {"q": " ".join(words) + sites, "count": request.max_hits}
        params |= {"text_decorations": "false", "spellcheck": "false", "result_filter": "web"}
        if language := _LANGUAGES.get(primary(request.language)):
            params["search_lang"] = language
        if days := day_range(request):
            params["freshness"] = f"{days[0]}to{days[1]}"
        headers = {"X-Subscription-Token": self.key, "Accept": "application/json"}
        reply = await call.send(f"{self.url}/res/v1/web/search", params=params, headers=headers)
        return [
            pb.ProviderHit(
                uri=result["url"].text,
                title=without_tags(result["title"].text),
                snippets=map(without_tags, [result["description"].text, *result["extra_snippets"].texts]),
                publish_time=result["page_age"].date,
            )
            for result in Json.of(reply)["web"]["results"]
        ]

    def check(self, reply: Reply) -> None:
        code = "" if reply.ok else Json.in_error(reply)["error"]["code"].text
        if code == "QUOTA_LIMITED":
            raise out_of_quota()
        if code == "SUBSCRIPTION_TOKEN_INVALID":
            raise self.bad_key()
        if reply.status == 429:
            wait = reply.retry_after or _per_second_value(reply, "x-ratelimit-reset")
            raise ProviderError(f"it answered {reply.summary}", throttled=True, retry_after=wait)
        super().check(reply)

    def stated_rate(self, reply: Reply) -> float | None:
        return _per_second_value(reply, "x-ratelimit-limit")


def _per_second_value(reply: Reply, header: str) -> float | None:
    """These headers hold a value for the second, then one for the month."""
    return seconds_until(reply.headers.get(header, "").partition(",")[0], now=0)
