"""A small sketch of a text, by which copies can be told."""

import re
import zlib

from citewell.text.terms import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_SHINGLE_WORDS = 5
_SIZE = 64
_LONGEST_TEXT = 300_000


def fingerprint(text: str) -> list[int]:
    """The smallest hashes of the runs of five words, ascending. Markup, spacing and letter case play no part."""
    text = text[:_LONGEST_TEXT].lower()
    words = (_ASCII_WORD if text.isascii() else _WORD).findall(text)
    width = min(_SHINGLE_WORDS, len(words))
    shingles = map(" ".join, zip(*(words[start:] for start in range(width)), strict=False))
    return sorted(set(map(zlib.crc32, map(str.encode, shingles))))[:_SIZE]
