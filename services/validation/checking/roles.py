"""Finds swapped roles: "A beat B" where the evidence has "B beat A", or "A was beaten by B"."""

from collections.abc import Iterator, Sequence

from citewell import v1 as pb

from .evidence import Excerpt
from .outcomes import Difference
from .vocabulary import JOINING
from .words import PLAIN, Word

# In words.
_LONGEST_ROLE, _LONGEST_RELATION = 6, 12
_BE = ("was", "were", "is", "are")
_LISTING = {",", "and", "or", "和"}


def swapped(statement: str, words: Sequence[Word], nearest: Sequence[Excerpt]) -> Iterator[Difference]:
    keys = [word.key for word in words]
    lines = {excerpt: _line([word.key for word in excerpt.words]) for excerpt in nearest}
    everything = " ".join(lines.values())
    for start, end in _relations(keys, everything):
        for first, last in _roles(words, start, end):
            a, b = keys[first:start], keys[end:last]
            if a == b or _line(keys[first:last]) in everything:
                continue
            # Nouns change places around a mere "from" or "of" all the time; names and figures do not.
            if not any(word.is_content for word in words[start:end]) and PLAIN in (w.kind for w in words[first:last]):
                continue
            forms = [_line(form) for form in _reversed_forms(a, keys[start:end], b)]
            if excerpt := next((each for each, line in lines.items() if any(form in line for form in forms)), None):
                one = statement[words[first].start : words[start - 1].end]
                other = statement[words[end].start : words[last - 1].end]
                reason = f"The evidence has “{one}” and “{other}” the other way round."
                yield Difference(pb.VERDICT_CONTRADICTED, reason, excerpt, True)
                return


def _relations(keys: Sequence[str], evidence: str) -> Iterator[tuple[int, int]]:
    """The inner runs that the evidence has too, in either voice, and that do not join equals."""
    for start in range(1, len(keys)):
        for end in range(start + 1, min(start + _LONGEST_RELATION, len(keys) - 1) + 1):
            relation = keys[start:end]
            joins = JOINING.issuperset(relation) or {relation[0], relation[-1]} <= _LISTING
            if not joins and _line(_active(relation) or relation) in evidence:
                yield start, end


def _roles(words: Sequence[Word], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where the runs of content words that touch a relation may begin and end."""
    for first in range(start - 1, max(-1, start - 1 - _LONGEST_ROLE), -1):
        if not words[first].is_content:
            return
        for last in range(end + 1, min(end + _LONGEST_ROLE, len(words)) + 1):
            if not words[last - 1].is_content:
                break
            if min(sum(word.weight for word in run) for run in (words[first:start], words[end:last])) >= 1:
                yield first, last


def _reversed_forms(a: Sequence[str], relation: Sequence[str], b: Sequence[str]) -> list[list[str]]:
    if verb := _active(relation):
        return [[*b, *relation, *a], [*a, *verb, *b]]
    return [[*b, *relation, *a], *([*a, be, *relation, "by", *b] for be in _BE)]


def _active(relation: Sequence[str]) -> Sequence[str]:
    """The verb of a passive, or nothing."""
    return relation[1:-1] if relation[0] in _BE and relation[-1] == "by" else ()


def _line(keys: Sequence[str]) -> str:
    return f"|{'|'.join(keys)}|"
