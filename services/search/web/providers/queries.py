"""Spells a request the way that several providers want it."""

from datetime import UTC, date

from citewell import v1 as pb

_MOST_SITE_TERMS = 5


def first_day(request: pb.FindRequest) -> date | None:
    return request.published_after.ToDatetime(UTC).date() if request.HasField("published_after") else None


def last_day(request: pb.FindRequest) -> date | None:
    return request.published_before.ToDatetime(UTC).date() if request.HasField("published_before") else None


def day_range(request: pb.FindRequest) -> tuple[date, date] | None:
    """Both ends, for a provider that takes no open range. None if the request sets neither."""
    first, last = first_day(request), last_day(request)
    return (first or date(1900, 1, 1), last or date(2100, 1, 1)) if first or last else None


def site_terms(request: pb.FindRequest) -> str:
    """Search operators for the domain filter, after a space. A long filter is only enforced on the results."""
    if request.include_domains:
        sites = [f"site:{domain}" for domain in request.include_domains]
        return f" {' OR '.join(sites)}" if len(sites) <= _MOST_SITE_TERMS else ""
    return "".join(f" -site:{domain}" for domain in request.exclude_domains[:_MOST_SITE_TERMS])


def latin_keywords(request: pb.FindRequest) -> list[str]:
    """The keywords that an index of English text could match."""
    return [word for word in request.keywords if max(word, default=" ") < "\u0250"]


def longest(words: list[str], count: int) -> list[str]:
    """The words most likely to name the subject, in their order."""
    kept = sorted(words, key=lambda word: (word[1:].islower() and word.isalpha(), -len(word)))[:count]
    return [word for word in words if word in kept]
