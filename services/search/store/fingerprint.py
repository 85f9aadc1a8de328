"""A small sketch of a text, by which copies can be told."""

import heapq
import re
import zlib

from citewell.text.terms import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_SHINGLE_WORDS = 5
_SIZE = 64
_LONGEST_TEXT = 300_000


def fingerprint(text: str) -> list[int]:
    """The smallest hashes of the runs of five words, ascending. Markup, spacing and letter case play no part."""
    words = _WORD.findall(text[:_LONGEST_TEXT].lower())
    width = min(_SHINGLE_WORDS, len(words))
    shingles = map(" ".join, zip(*(words[start:] for start in range(width)), strict=False))
    return heapq.nsmallest(_SIZE, set(map(zlib.crc32, map(str.encode, shingles))))
