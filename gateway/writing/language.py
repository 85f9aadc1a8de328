"""Tells which language a report turned out to be in."""

from collections import Counter

from citewell import v1 as pb
from citewell._text.language import NAMES, detect_language, primary
from citewell._text.phrases import languages
from citewell._text.terms import STOP_WORDS

_LEAST_ENGLISH_SHARE = 0.2


def language_of(report: pb.Report, asked: str) -> str:
    """With no model to write the language asked for, a report is its sources' words under English headings."""
    if primary(asked) in languages():
        return asked
    claims = [each for each in report.sentences if each.citation_ids and each.layout != pb.LAYOUT_CODE]
    quoted = [each.text for each in claims if each.check.method == pb.CHECK_METHOD_VERBATIM]
    if sum(map(len, quoted)) * 2 < sum(len(each.text) for each in claims):
        return asked
    text = " ".join(quoted)
    found = detect_language(text)
    words = Counter(word in STOP_WORDS for word in text.lower().split())
    # A language that cannot be detected passes for English, or for another of its script.
    is_sure = primary(asked) in NAMES or (found == "en" and words[True] >= _LEAST_ENGLISH_SHARE * words.total())
    if found == primary(asked) or not is_sure:
        return asked
    # Later versions and exports take their own words from this tag, and those of this report are English.
    return "en" if found in languages() else found
