"""Semantic Scholar's papers."""

from citewell import v1 as pb

from ..store import Rate
from .base import SCHOLARLY, Call, Provider
from .queries import first_day, last_day
from .replies import Json, date_of

_FIELDS = (
    "url,title,abstract,year,publicationDate,publicationTypes,venue,authors,citationCount,externalIds,openAccessPdf"
)
# In this order: a conference paper is often listed as a journal article too.
_WORK_TYPES = {
    "Conference": pb.WORK_TYPE_CONFERENCE_PAPER,
    "Book": pb.WORK_TYPE_BOOK,
    "BookSection": pb.WORK_TYPE_BOOK,
    "JournalArticle": pb.WORK_TYPE_JOURNAL_ARTICLE,
}
_PREPRINT_SERVERS = ("arxiv", "biorxiv", "medrxiv")


class SemanticScholar(Provider):
    fields = SCHOLARLY
    home = "semanticscholar.org"
    rate = Rate(1)
    most_queries = 2
    usual_s = 1.5

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        # A term with a hyphen matches nothing.
        query = (" ".join(request.keywords) or request.query).replace("-", " ")
        params: dict[str, str | int] = {"query": query, "limit": request.max_hits, "fields": _FIELDS}
        first, last = first_day(request), last_day(request)
        if first or last:
            params["publicationDateOrYear"] = f"{first or ''}:{last or ''}"
        reply = await call.send(f"{self.url}/graph/v1/paper/search", params=params, headers={"x-api-key": self.key})
        return [hit for hit in map(_hit, Json.of(reply)["data"]) if hit.text or hit.full_text_uri]


def _work_type(paper: Json) -> pb.WorkType.ValueType:
    venue = paper["venue"].text.lower()
    if venue.startswith(_PREPRINT_SERVERS) or (not venue and paper["externalIds"]["ArXiv"]):
        return pb.WORK_TYPE_PREPRINT
    listed = paper["publicationTypes"].texts
    return next((kind for name, kind in _WORK_TYPES.items() if name in listed), pb.WORK_TYPE_UNSPECIFIED)


def _hit(paper: Json) -> pb.ProviderHit:
    abstract, pdf = paper["abstract"].text, paper["openAccessPdf"]["url"].text
    return pb.ProviderHit(
        uri=paper["url"].text if abstract else pdf,
        title=paper["title"].text,
        text=abstract,
        extent=pb.EXTENT_ABSTRACT,
        full_text_uri=pdf,
        publish_time=paper["publicationDate"].date or date_of(paper["year"].number),
        authors=filter(None, (author["name"].text for author in paper["authors"])),
        signals=pb.SourceSignals(
            work_type=_work_type(paper),
            venue=paper["venue"].text,
            doi=paper["externalIds"]["DOI"].text,
            citation_count=paper["citationCount"].number,
        ),
    )
