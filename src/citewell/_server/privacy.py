"""Which sources' words must not reach a public search provider."""

from citewell import v1 as pb

# These stand as the provider of a page that the caller named, and of one that a hit leads to.
GIVEN_URL = "url"
FOLLOWED_LINK = "link"

# The built-in providers of the time when sources were stored without `private`. Any other was the operator's own.
_KNOWN_PUBLIC = frozenset({
    "searxng", "tavily", "brave", "serper", "exa", "wikipedia", "arxiv", "crossref", "stackexchange",
    "semantic_scholar", "openalex", FOLLOWED_LINK,
})  # fmt: skip


def is_private(source: pb.Source) -> bool:
    """A knowledge base's document, text from a private provider or host, or a page that only the caller named."""
    if source.knowledge_base or list(source.providers) == [GIVEN_URL]:
        return True
    if source.HasField("private"):
        return source.private
    return not _KNOWN_PUBLIC.issuperset(set(source.providers) - {GIVEN_URL})
