"""Tells whether a sentence is negated."""

import re

NEGATION = re.compile(
    r"\b(?:not(?! only)|no|never|cannot|neither|none|nobody|nothing|unable)\b|n['’]t\b"
    r"|不(?![同仅但过少久断错])|没有|沒有|并非|並非|无法|無法|从未|未能|未曾|尚未",
    re.IGNORECASE,
)


def is_negated(sentence: str) -> bool:
    return NEGATION.search(re.sub(r"`[^`]{0,300}`", " ", sentence)) is not None
