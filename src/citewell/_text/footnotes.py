"""Tells the raised mark of a footnote or a citation from an exponent."""

import re

_CLOSED = re.compile(r"(?:[.,;:!?…。，；：！？][)）\]]?|[%”’»\"])\Z")
_MARK = re.compile(r"(?![-−–+]\d)[\d\s,;*†‡§()\[\]–−-]+|[a-z]")
# As in ¹³C. Indented XML puts a space between the two.
_ELEMENT = re.compile(r"(?:[A-Z][a-z]?|\s+[B-HJ-Z])(?![a-z])")
_SENTENCE_GOES_ON = re.compile(r"\s*[a-z.)/]")


def is_footnote_mark(before: str, raised: str, after: str) -> bool:
    """Nothing is raised to a power after closing punctuation, but for a shortened unit, as in "5 in.² of"."""
    if not (_CLOSED.search(before.rstrip()[-2:]) and _MARK.fullmatch(raised)) or _ELEMENT.match(after):
        return False
    return not (raised in ("2", "3") and before.endswith(".") and _SENTENCE_GOES_ON.match(after))
