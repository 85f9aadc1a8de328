"""Words that say little about what a text is about, as terms."""

from citewell._text.lexicons import pattern, words
from citewell._text.terms import terms

COMMON_TERMS, GENRE_TERMS, HEADING_TERMS = (
    frozenset(terms(" ".join(words(f"terms.{name}")))) for name in ("common", "genre", "heading")
)
CHINESE_FILLER = pattern("terms.filler")
