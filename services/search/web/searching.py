"""Asks the providers that suit a question, side by side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from citewell import v1 as pb
from citewell.errors import one_line
from citewell.text.language import detect_language
from citewell.text.terms import STOP_WORDS

from .asking import Answer, Asker
from .hits import Listing, timestamp
from .jobs import Job, wait_for_bulk
from .providers.base import ProviderError
from .scope import WebScope

_LONGEST_QUERY = 400
_MOST_KEYWORDS = 12
_LEAST_HITS, _MOST_HITS = 10, 20
_WORD = re.compile(r"\w+(?:[.\-]\w+)*(?:\+\+|#)?")


@dataclass
class Searched:
    listings: list[Listing] = field(default_factory=list)
    warnings: list[pb.Warning] = field(default_factory=list)
    searches: int = 0
    # Some provider answered, if only to say that it has nothing.
    answered: bool = False
    # A search engine for the whole web was among those asked.
    general: bool = False


def choose(askers: Mapping[str, Asker], scope: WebScope, domain: pb.Domain.ValueType) -> list[Asker]:
    if scope.providers:
        return [askers[name] for name in scope.providers]
    suited = [asker for asker in askers.values() if asker.provider.suits(domain, scope.domains)]
    return suited or list(askers.values())


def find_request(query: pb.Query, scope: WebScope, max_hits: int) -> pb.FindRequest:
    words = _WORD.findall((query.keywords or query.query)[:_LONGEST_QUERY])
    telling = [word for word in words if word.lower() not in STOP_WORDS or (len(word) > 1 and word.isupper())]
    return pb.FindRequest(
        query=one_line(query.query, _LONGEST_QUERY),
        keywords=list(dict.fromkeys(telling or words))[:_MOST_KEYWORDS],
        language=query.language or detect_language(query.query),
        max_hits=max_hits,
        include_domains=scope.domains.include,
        exclude_domains=scope.domains.exclude,
        published_after=timestamp(scope.after),
        published_before=timestamp(scope.before),
    )


async def search(
    askers: Sequence[Asker], queries: Sequence[pb.Query], scope: WebScope, *, max_pages: int, patience_s: float
) -> Searched:
    # Two sizes only, so that a query asked again in another round finds its reply in the cache.
    max_hits = _MOST_HITS if max_pages > _LEAST_HITS * len(queries) else _LEAST_HITS
    by_priority = sorted(enumerate(queries), key=lambda entry: entry[1].priority)
    requests = [(position, find_request(query, scope, max_hits)) for position, query in by_priority]
    requests = [(position, request) for position, request in requests if request.query]
    jobs = {
        asker: {position: asker.start(request) for position, request in requests[: asker.provider.most_queries]}
        for asker in askers
    }
    await wait_for_bulk([job for by_query in jobs.values() for job in by_query.values()], patience_s)
    searched = Searched(general=any(asker.provider.general for asker in askers), answered=not requests)
    for asker, by_query in jobs.items():
        _collect(asker, by_query, searched)
    return searched


def _collect(asker: Asker, jobs: Mapping[int, Job[Answer]], searched: Searched) -> None:
    name, causes = asker.provider.name, []
    for position, job in jobs.items():
        answer = job.task.result() if job.task.done() else _give_up(asker, job)
        searched.searches += job.progress.bill()
        if isinstance(answer, ProviderError):
            causes.append(answer.cause)
        else:
            searched.answered = True
            searched.listings.append(Listing(position, name, answer))
    if causes:
        share = "" if len(causes) == len(jobs) else f" for {len(causes)} of {len(jobs)} queries"
        message = f"The search provider {name} failed{share}: {causes[0]}."
        searched.warnings.append(pb.Warning(reason="PROVIDER_FAILED", subject=name, message=message))


def _give_up(asker: Asker, job: Job[Answer]) -> ProviderError:
    job.progress.abandoned = True
    if job.progress.sent_at is None:
        return ProviderError(job.progress.trouble or "its rate limit left no turn in time")
    cause = job.progress.trouble or "it was much slower than the other searches"
    asker.note_setback(cause)
    return ProviderError(cause)
