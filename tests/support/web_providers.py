"""Search providers that behave as their documentation says, over a list of pages. See tests.support.web."""

import gzip
import json
import re
from collections.abc import Sequence
from datetime import datetime
from html import escape

from citewell._text.terms import terms
from tests.support.web import Handler, Listed, Request, Response, Site, as_json

KEY = "key-that-must-stay-secret"
GENERAL = ("searxng", "tavily", "brave", "serper", "exa")
PROVIDERS = (*GENERAL, "wikipedia", "arxiv", "crossref", "stackexchange", "semantic_scholar", "openalex")
NEED_A_KEY = ("tavily", "brave", "serper", "exa", "semantic_scholar", "openalex")
SNIPPET = 100

Index = Sequence[Listed]


def matches(index: Index, query: str, *, every_word: bool = False) -> list[Listed]:
    """The pages that share the most words with the query. Like some real engines, it ignores `site:`."""
    wanted = set(terms(re.sub(r"-?site:\S+|\bOR\b", " ", query)))
    scored = [(len(wanted & set(terms(f"{page.title} {page.text}"))), page) for page in index]
    least = len(wanted) if every_word else 1
    return [page for score, page in sorted(scored, key=lambda entry: -entry[0]) if score >= least]


def searxng(index: Index, *, working: Sequence[str] = ("bing",), suspended: Sequence[str] = ()) -> Handler:
    """Every reply lists the suspended engines in its body, and times those that answered in a header."""
    timings = ["total;dur=9.1", "render;dur=0", *(f"total_{n}_{name};dur=8.2" for n, name in enumerate(working))]
    unresponsive = [[name, "Suspended: CAPTCHA"] for name in suspended]

    def answer(request: Request) -> Response:
        if request.params.get("format") != "json":
            return Response(b"Forbidden", 403)
        results = [
            {
                "url": p.url,
                "title": p.title,
                "content": p.text[:SNIPPET],
                "publishedDate": p.date and f"{p.date}T00:00:00",
            }
            for p in matches(index, request.params["q"])[: 20 if working else 0]
        ]
        reply = {"query": request.params["q"], "results": results, "answers": [], "unresponsive_engines": unresponsive}
        return as_json(reply, headers={"Server-Timing": ", ".join(timings)})

    return answer


def tavily(index: Index) -> Handler:
    def answer(request: Request) -> Response:
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return as_json({"detail": {"error": f"Unauthorized: {request.headers['Authorization']}"}}, 401)
        if request.json.get("start_date", "") == request.json.get("end_date"):
            return as_json({"detail": {"error": "start_date and end_date cannot be the same"}}, 400)
        raw = request.json.get("include_raw_content")
        results = [
            {"url": p.url, "title": p.title, "content": p.text[:SNIPPET], "raw_content": p.text if raw else None}
            for p in matches(index, request.json["query"])[: request.json.get("max_results", 5)]
        ]
        return as_json({"answer": "A summary in the provider's own words.", "results": results})

    return answer


def brave(index: Index) -> Handler:
    def answer(request: Request) -> Response:
        query = request.params["q"]
        if request.headers["X-Subscription-Token"] != KEY:
            return as_json({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422)
        if len(query) > 400 or len(query.split()) > 50 or int(request.params["count"]) > 20:
            return as_json({"error": {"code": "VALIDATION"}}, 422)
        results = [
            {"url": p.url, "title": escape(p.title), "description": escape(p.text[:SNIPPET]), "page_age": p.date}
            for p in matches(index, query)
        ]
        return as_json({"web": {"results": results}} if results else {}, headers={"X-RateLimit-Limit": "50, 0"})

    return answer


def serper(index: Index, *, takes_operators: bool = True) -> Handler:
    """A free account."""

    def answer(request: Request) -> Response:
        if request.headers["X-API-KEY"] != KEY:
            return as_json({"message": "Unauthorized."}, 403)
        if "site:" in request.json["q"] and (request.json["num"] > 10 or not takes_operators):
            return as_json({"message": "Query pattern not allowed for free accounts", "statusCode": 400}, 400)
        organic = [
            {"link": p.url, "title": p.title, "snippet": p.text[:SNIPPET], "date": p.date and f"{_day(p):%b %d, %Y}"}
            for p in matches(index, request.json["q"])
        ]
        return as_json({"organic": organic} if organic else {})

    return answer


def exa(index: Index) -> Handler:
    def answer(request: Request) -> Response:
        if request.headers["x-api-key"] != KEY:
            return as_json({"error": "Invalid API key"}, 401)
        with_text = request.json.get("contents", {}).get("text")
        results = [
            {"url": p.url, "title": p.title, "author": None, "publishedDate": p.date, "summary": "Its own summary."}
            | ({"text": p.text} if with_text else {})
            for p in matches(index, request.json["query"])
        ]
        return as_json({"results": results})

    return answer


def wikimedia(handler: Handler) -> Handler:
    """Refuses a User-Agent that holds no email address or URL."""
    refusal = Response(b"Please set a user-agent and respect our robot policy.", 403, content_type="text/plain")
    return lambda request: handler(request) if re.search("@|://", request.headers["User-Agent"]) else refusal


def wikipedia(index: Index) -> Handler:
    """A page's text is its lead, as HTML."""

    def answer(request: Request) -> Response:
        is_plain = "explaintext" in request.params
        search = request.params["gsrsearch"]
        found = matches(index, search, every_word=" OR " not in search)[: int(request.params["gsrlimit"])]
        pages = [
            {"index": n, "title": p.title, "fullurl": p.url, "revisions": [{"timestamp": p.date}]}
            | {"extract": re.sub("<[^>]*>", "", p.text) if is_plain else f"<p>{p.text}</p>"}
            for n, p in enumerate(found, 1)
        ]
        return as_json({"batchcomplete": True} | ({"query": {"pages": pages[::-1]}} if pages else {}))

    return answer


def atom(entries: str) -> Response:
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom">{entries}</feed>'
    return Response(f'<?xml version="1.0" encoding="UTF-8"?>{feed}'.encode(), content_type="application/atom+xml")


def arxiv(index: Index) -> Handler:
    def answer(request: Request) -> Response:
        words = " ".join(re.findall(r'all:"([^"]+)"', request.params["search_query"]))
        return atom(
            "".join(
                f"<entry><id>{p.url}</id><title>{escape(p.title)}\n  </title><summary>\n {escape(p.text)}</summary>"
                f"<published>{p.date}T00:00:00Z</published><author><name>Ada Reed</name></author>"
                f'<link title="pdf" href="{p.url}.pdf"/></entry>'
                for p in matches(index, words, every_word=True)
            )
        )

    return answer


def doi_of(page: Listed) -> str:
    return f"10.5555/{page.url.rpartition('/')[2]}"


def crossref(index: Index) -> Handler:
    def work(page: Listed) -> dict:
        notices = [{"type": "correction"}] + [{"type": "retraction"}] * page.title.startswith("RETRACTED")
        return {
            "DOI": doi_of(page).upper(), "URL": page.url, "title": [page.title], "type": "journal-article",
            "container-title": ["Marine Biology"], "is-referenced-by-count": 120, "updated-by": notices,
            "author": [{"given": "Ada", "family": "Reed"}],
            "issued": {"date-parts": [[int(part) for part in page.date.split("-")] if page.date else [None]]},
            "abstract": f"<jats:title>Abstract</jats:title><jats:p>{escape(page.text)}</jats:p>",
        }  # fmt: skip

    return lambda r: as_json({"message": {"items": [work(p) for p in matches(index, r.params["query.bibliographic"])]}})


def stackexchange(index: Index, **wrapper) -> Handler:
    """A page's text is its accepted answer, as HTML."""

    def answer(request: Request) -> Response:
        if request.path.endswith("/search/advanced"):
            found = matches(index, request.params["q"], every_word=True)
            items = [{"question_id": index.index(p) + 1, "title": escape(p.title), "link": p.url} for p in found]
        else:
            items = [
                {"answer_id": 100 + number, "question_id": number, "score": 87, "is_accepted": True}
                | {"owner": {"display_name": "Ada Reed"}, "creation_date": page.date and int(_day(page).timestamp())}
                | ({"body": f"<p>{page.text}</p>"} if request.params.get("filter") == "withbody" else {})
                for number in map(int, request.path.split("/")[-2].split(";"))
                for page in [index[number - 1]]
            ]
        body = json.dumps({"items": items, "quota_remaining": 299, **wrapper}).encode()
        return Response(gzip.compress(body), content_type="application/json")

    return answer


def semantic_scholar(index: Index) -> Handler:
    def answer(request: Request) -> Response:
        if request.headers["x-api-key"] != KEY:
            return as_json({"message": "Forbidden"}, 403)
        query, fields = request.params["query"], request.params.get("fields", "title").split(",")
        papers = [
            {"url": p.url, "title": p.title, "abstract": p.text, "publicationDate": p.date, "openAccessPdf": None}
            | {"venue": "Marine Biology", "publicationTypes": ["JournalArticle"], "citationCount": 120}
            | {"externalIds": {"DOI": doi_of(p)}, "authors": [{"name": "Ada Reed"}]}
            for p in ([] if "-" in query else matches(index, query))
        ]
        data = [{name: value for name, value in paper.items() if name in fields} for paper in papers]
        return as_json({"total": len(data), "offset": 0} | ({"data": data} if data else {}))

    return answer


def openalex(index: Index) -> Handler:
    def work(page: Listed) -> dict:
        places: dict[str, list[int]] = {}
        for place, word in enumerate(page.text.split()):
            places.setdefault(word, []).append(place)
        venue = {"display_name": "Marine Biology", "type": "journal"}
        return {
            "id": page.url, "doi": None, "title": page.title, "type": "article", "publication_date": page.date,
            "cited_by_count": 120, "is_retracted": page.title.startswith("RETRACTED"), "best_oa_location": None,
            "primary_location": {"landing_page_url": page.url, "pdf_url": None, "source": venue},
            "authorships": [{"author": {"display_name": "Ada Reed"}}], "abstract_inverted_index": places,
        }  # fmt: skip

    def answer(request: Request) -> Response:
        if request.params.get("api_key") != KEY:
            return as_json({"error": "Invalid key", "message": request.target}, 401)
        return as_json({"results": [work(page) for page in matches(index, request.params["search"])]})

    return answer


def _day(page: Listed) -> datetime:
    return datetime.fromisoformat(f"{page.date}T00:00:00Z")


PATHS = {
    "searxng": "/search", "tavily": "/search", "serper": "/search", "exa": "/search", "brave": "/res/v1/web/search",
    "wikipedia": "/w/api.php", "arxiv": "/api/query", "crossref": "/works", "openalex": "/works",
    "stackexchange": "/2.3/*", "semantic_scholar": "/graph/v1/paper/search",
}  # fmt: skip


def serve_providers(site: Site, index: Index, *names: str, **handlers: Handler) -> dict[str, str]:
    """Serves the named providers under /NAME on a site, and returns the variables that make Citewell use only them.

    A keyword gives a provider another handler, such as `searxng=status(500)`.
    """
    chosen = {name: globals()[name](index) for name in names} | handlers
    variables = {"CITEWELL_SEARCH_PROVIDERS": ",".join(chosen)}
    for name, handler in chosen.items():
        site.route(f"/{name}{PATHS[name]}", handler)
        variables[f"CITEWELL_{name.upper()}_URL"] = f"{site.url}/{name}"
        if name in NEED_A_KEY:
            variables[f"CITEWELL_{name.upper()}_API_KEY"] = KEY
    return variables
