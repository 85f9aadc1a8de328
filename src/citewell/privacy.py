"""Which sources' words must not reach a search provider."""

from citewell import v1 as pb

GIVEN_URL = "url"


def is_private(source: pb.Source) -> bool:
    """A knowledge base's document, or a page that only the caller named, which may be on an intranet."""
    return bool(source.knowledge_base) or list(source.providers) == [GIVEN_URL]
