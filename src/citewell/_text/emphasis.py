"""Tells the words of a question that ask from those that only set the scene or say how to answer."""

import re

from citewell._text.lexicons import pattern
from citewell._text.terms import terms

_BEFORE, _AFTER, _QUOTED, _MANNER = 0.3, 0.6, 1.5, 0.02
_QUOTATION = re.compile(r"""(?<!\w)["“‘']([^"“”‘’]{3,80}?)["”’'](?!\w)|[「《]([^」》]{1,40})[」》]""")


def emphasis(question: str) -> dict[str, float]:
    """What its terms count for, where that is not 1.

    >>> emphasis("Kettles: why do lids crack? Answer briefly.")
    {'kettl': 0.3, 'answer': 0.6, 'briefli': 0.6}
    """
    end = max(question.rfind("?"), question.rfind("？")) + 1 or len(question)
    colon = pattern("prose.colon_then_question").search(question, 0, end)
    asked = question[colon.start() if colon else 0 : end]
    core = set(terms(pattern("prose.manner").sub(" ", asked)))
    if len(core) < 2 and (colon or end < len(question)):
        # "Why is that?" has its subject in the rest.
        asked, core = question, set(terms(pattern("prose.manner").sub(" ", question)))
    parts = (question, _BEFORE), (question[end:], _AFTER), (asked, _MANNER)
    factors = {term: factor for part, factor in parts for term in terms(part) if term not in core}
    quoted = " ".join(latin or chinese for latin, chinese in _QUOTATION.findall(asked))
    return (factors | dict.fromkeys(terms(quoted), _QUOTED)) if core else {}
