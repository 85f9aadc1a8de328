"""A small sketch of a text, by which copies can be told."""

import heapq
import re
import zlib

from citewell._text.terms import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_BEYOND_ASCII = re.compile("[^\x00-\x7f]+")
_SIGNS_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_SHINGLE_WORDS = 5
_SIZE = 64
_LONGEST_TEXT = 300_000


def fingerprint(text: str) -> list[int]:
    """The smallest hashes of the runs of five words, ascending. Markup, spacing and letter case play no part."""
    words = _words(text[:_LONGEST_TEXT].lower())
    width = min(_SHINGLE_WORDS, len(words))
    shingles = map(b" ".join, zip(*(words[start:] for start in range(width)), strict=False))
    return heapq.nsmallest(_SIZE, set(map(zlib.crc32, shingles)))


def _words(text: str) -> list[bytes]:
    """The matches of _WORD. The pattern is slow, so it sees only what is not ASCII, between two stand-in letters."""
    if not text.isascii():
        text = _BEYOND_ASCII.sub(lambda run: " ".join(_WORD.findall(f"a{run[0]}a"))[1:-1], text)
    return text.encode().translate(_SIGNS_TO_SPACES).split()
