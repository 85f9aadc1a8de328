"""Asks the providers that suit a question, side by side, and the other keyless ones if one of them fails."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from citewell import v1 as pb
from citewell._text.language import detect_language
from citewell._text.terms import STOP_WORDS
from citewell.errors import one_line

from .asking import Answer, Asker
from .hits import Listing, timestamp
from .jobs import Job, is_answering, wait_for_bulk
from .providers.base import PartialAnswer, ProviderError
from .scope import Queries, WebScope
from .settings import KEYLESS

_LONGEST_QUERY = 400
_MOST_KEYWORDS = 12
_LEAST_HITS, _MOST_HITS = 10, 20
_WORD = re.compile(r"\w+(?:[.\-]\w+)*(?:\+\+|#)?")


@dataclass
class Searched:
    listings: list[Listing] = field(default_factory=list)
    warnings: list[pb.Warning] = field(default_factory=list)
    searches: int = 0
    # Of those providers, the ones that answered a query, if only with nothing, and the ones that answered none.
    answering: list[str] = field(default_factory=list)
    failing: list[str] = field(default_factory=list)
    # A search engine for the whole web was among those asked.
    general: bool = False


def _choose(askers: Mapping[str, Asker], scope: WebScope, domain: pb.Domain.ValueType) -> list[Asker]:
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
    askers: Mapping[str, Asker],
    queries: Queries,
    scope: WebScope,
    domain: pb.Domain.ValueType,
    *,
    max_pages: int,
    patience_s: float,
) -> Searched:
    # Two sizes only, so that a query asked again in another round finds its reply in the cache.
    max_hits = _MOST_HITS if max_pages > _LEAST_HITS * len(queries.every) else _LEAST_HITS
    by_priority = sorted(enumerate(queries.every), key=lambda entry: entry[1].priority)
    requests = [(position, find_request(query, scope, max_hits)) for position, query in by_priority]
    requests = [(position, request) for position, request in requests if request.query]
    public = [(position, request) for position, request in requests if position < queries.public]
    searched = Searched()

    async def ask(chosen: Sequence[Asker], *, standing_in: bool = False) -> None:
        batches = [_Batch(asker, requests if asker.provider.private else public) for asker in chosen]
        jobs = [job for batch in batches for job in batch.jobs.values()]
        await wait_for_bulk(jobs, patience_s, needs_more=lambda: _needs_more(batches))
        # Nobody counted on a stand-in, so one whose turn had not yet come has not failed.
        may_pass = standing_in and any(job.progress.arrived_at for job in jobs)
        for batch in batches:
            due = {at: job for at, job in batch.jobs.items() if not may_pass or job.task.done() or job.progress.sent_at}
            _collect(batch.asker, due, searched)

    chosen = _choose(askers, scope, domain)
    await ask(chosen)
    answering = [askers[name].provider for name in searched.answering]
    is_covered = any(provider.general and not provider.private for provider in answering)
    if searched.failing and not (is_covered or scope.providers):
        others = [asker for name, asker in askers.items() if name in KEYLESS and asker not in chosen]
        await ask([asker for asker in others if not asker.provider.is_excluded(scope.domains)], standing_in=True)
    searched.general = any(asker.provider.general for asker in chosen)
    return searched


class _Batch:
    """One provider's share of a round, started."""

    def __init__(self, asker: Asker, requests: Sequence[tuple[int, pb.FindRequest]]) -> None:
        self.asker = asker
        self.was_ailing = bool(asker.trouble)
        self.jobs = {position: asker.start(request) for position, request in requests[: asker.provider.most_queries]}

    @property
    def has_answered(self) -> bool:
        """An answer from the cache says nothing of the provider."""
        return any(job.progress.answered_at for job in self.jobs.values())

    def is_awaited(self, *, is_only_hope: bool) -> bool:
        out = [job.progress for job in self.jobs.values() if not (job.task.done() or job.progress.abandoned)]
        # Its answer is in, and is being stored.
        if any(progress.answered_at for progress in out):
            return True
        is_healthy = any(not progress.trouble for progress in out)
        if self.has_answered:
            requests = [job.progress for job in self.jobs.values()]
            return is_healthy and is_answering(requests, self.asker.provider.usual_s, time.monotonic())
        return is_healthy or (bool(out) and is_only_hope and not self.was_ailing)


def _needs_more(batches: Sequence[_Batch]) -> bool:
    """The narrow providers are quick, but cannot stand in for a general one, so they do not set its pace."""
    general = [batch for batch in batches if batch.asker.provider.general]
    has_answer = any(job.progress.answered_at or job.progress.arrived_at for b in general for job in b.jobs.values())
    return any(batch.is_awaited(is_only_hope=not has_answer) for batch in general)


def _collect(asker: Asker, jobs: Mapping[int, Job[Answer]], searched: Searched) -> None:
    name, causes, gaps = asker.provider.name, [], []
    for position, job in jobs.items():
        answer = job.task.result() if job.task.done() else _give_up(asker, job)
        searched.searches += job.progress.bill()
        if isinstance(answer, PartialAnswer):
            gaps.append(answer.cause)
        elif isinstance(answer, ProviderError):
            causes.append(answer.cause)
        else:
            searched.listings.append(Listing(position, name, answer))
    if jobs:
        (searched.failing if len(causes) == len(jobs) else searched.answering).append(name)

    def message(what: str, why: Sequence[str]) -> str:
        share = "" if len(why) == len(jobs) else f" for {len(why)} of {len(jobs)} queries"
        return f"The search provider {name} {what}{share}: {why[0]}."

    if causes:
        searched.warnings.append(pb.Warning(reason="PROVIDER_FAILED", subject=name, message=message("failed", causes)))
    if gaps:
        partial = message("found nothing", gaps)
        searched.warnings.append(pb.Warning(reason="PROVIDER_PARTIAL", subject=name, message=partial))


def _give_up(asker: Asker, job: Job[Answer]) -> ProviderError:
    job.progress.abandoned = True
    if job.progress.sent_at is None:
        return ProviderError(job.progress.trouble or "its rate limit left no turn in time")
    cause = job.progress.trouble or "it was much slower than the other searches"
    asker.note_setback(cause)
    return ProviderError(cause)
