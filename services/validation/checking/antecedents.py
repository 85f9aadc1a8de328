"""Whether a sentence that has passed leans on the one before, and whether that one still means the same."""

import calendar
import re
from collections.abc import Iterator, Sequence

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._text.grounding import find_names
from citewell._text.lexicons import pattern
from citewell._text.markup import quote_text
from citewell._text.terms import terms

# Further in, a pronoun mostly stands for something in its own sentence.
_OPENING = re.compile(r"(?:[^\s\u3400-\u9fff]+\s*|[\u3400-\u9fff]\s*){0,6}")
_DEFINITE_NOUN = re.compile(r"The ([a-z]+)")
_DATE_NAMES = {*calendar.month_name, *calendar.day_name}
_SUBJECT_TERMS = 2
# A space, or a blank line.
_LONGEST_GAP = 2


def in_their_places(claims: Sequence[pb.Claim]) -> Iterator[pb.Claim | None]:
    """The claims, with None for each that has passed and whose "it" means what it did."""
    last: pb.Claim | None = None
    for claim in claims:
        if not claim.HasField("passed_after"):
            last = None
            yield claim
            continue
        was, now = claim.passed_after, pb.Claim(text=claim.preceding_text, quotes=claim.preceding_quotes)
        lost_its_subject = _follows_in_source(was, claim) and _loses_its_subject(claim.text, was.text, now.text)
        if not (leans_on(claim.text, was.text) or lost_its_subject):
            last = None
        elif last and last.text == now.text:
            # It leans on one that leans: the judge must read back to the change.
            first, last = last, pb.Claim()
            last.CopyFrom(claim)
            last.preceding_text = f"{first.preceding_text} {now.text}"
            last.passed_after.quotes.extend(first.passed_after.quotes)
        else:
            last = None if _means_the_same(was, now) or _follows_in_source(now, claim) else claim
        yield last


def leans_on(text: str, before: str) -> bool:
    """It opens with a pronoun, or with "The plan" where `before` spoke of the Aurora plan."""
    noun = _DEFINITE_NOUN.match(text)
    if noun and set(terms(noun[1])).intersection(terms(before)) and set(find_names(before)) - set(find_names(text)):
        return True
    opening = _OPENING.match(text)
    return bool(
        opening and pattern("checking.pronoun").search(opening[0]) and not pattern("checking.empty_it").match(text)
    )


def _loses_its_subject(text: str, old: str, new: str) -> bool:
    """It names nothing itself, and a name of the sentence that it went on from is not in the one now before it."""
    # The first word of a sentence may be a name too.
    lost = set(find_names(f"and {old}")) - set(find_names(f"and {new}")) - _DATE_NAMES
    return set(find_names(text)) <= _DATE_NAMES and any(name not in text for name in lost)


def _means_the_same(old: pb.Claim, new: pb.Claim) -> bool:
    """The same words, or a new wording of the same quotes with the same subject."""
    is_rewording = bool(new.quotes) and set(map(place, new.quotes)) <= set(map(place, old.quotes))
    subjects = [(terms(each.text)[:_SUBJECT_TERMS], find_names(each.text)) for each in (old, new)]
    return old.text == new.text or (is_rewording and subjects[0] == subjects[1])


def _follows_in_source(above: pb.Claim, claim: pb.Claim) -> bool:
    if not (above.quotes and claim.quotes and quote_text(above.quotes[0]) == above.text):
        return False
    first, second = above.quotes[0], claim.quotes[0]
    return (
        first.source_id == second.source_id
        and first.start < second.start
        and 0 <= second.start - first.end <= _LONGEST_GAP
    )
