"""Tells whether a sentence can stand in a report, away from its page."""

import re

from citewell.text.markup import CODE_SPAN
from citewell.text.terms import count_words

_ENDING = re.compile(r"""[.!。！:：；][)"'”’」』）]*(?:\[\d+\])*$""")
_HOUSEKEEPING = re.compile(
    r"^\(?(?:see|please see|(?:please )?refer to|for (?:more|further|additional|full) (?:details|information)|source code"
    r"|availability|(?:new|changed|added|deprecated) (?:in|since) version|contributed by|patch by|raises an auditing"
    r"|read more|click|copyright|all rights reserved|subscribe|sign up|share this)\b|^(?:参见|详见|另见|请参|点击|版权)",
    re.IGNORECASE,
)
_ABOUT_THE_PAGE = re.compile(
    r"\b(?:this|the (?:next|previous|following|preceding)) (?:section|chapter|page|document|article|tutorial|howto|guide"
    r"|post|table|figure)s?\b|\b(?:shown|described|discussed|listed|mentioned|explained|documented|noted|see|given) "
    r"(?:above|below|earlier|later|here|previously|in (?:section|chapter|table))\b|\b(?:above|below)[.,:)]|\bthe above\b"
    r"|\b(?:this|previous|above|preceding) example|\b(?:section|chapter|table|figure) \d|如下|上述|上文|下文|以下是|本文|本节",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"^\(?(?:this|these|those|that|they|their|its|he|she|his|her|such|both|however|but|and|or|also|thus|hence|so|then"
    r"|therefore|otherwise|instead|similarly|likewise|additionally|furthermore|moreover|alternatively|conversely|again"
    r"|another|here|there,|now|finally|next|second(?:ly)?,|third|consequently|nevertheless|nonetheless|as a result|as such"
    r"|for (?:example|instance|this|these|that)|in (?:addition|particular|contrast|other words|this|that|these|such|either|both)"
    r"|on the other hand|the (?:latter|former|same|other|reason|result|first|second)|to do (?:this|so|that)|to (?:avoid|prevent|fix) th"
    r"|if (?:so|not|it|this|they|that)|when (?:it|this)|doing so|note that (?:this|it|these|they)|because of this|once (?:this|that)"
    r"|it(?! is (?:\w+ ){0,2}(?:\w+ed|possible|important|best|better|advisable|wise|necessary|safe|common|useful|good) (?:to|that|for)))\b"
    r"|^(?:该|此|其|这|那|他|她|它|但|而|因此|所以|另外|同时|不过|然而|并且?|后来|之后|随后|例如)",
    re.IGNORECASE,
)
_NAMES_ITS_TOPIC = re.compile(
    r"^(?:this (?:function|method|class|module|parameter|option|setting|command|attribute|exception|decorator|package)\b"
    r"|it\b|he\b|she\b|its\b|his\b|her\b|[该其他她它])",
    re.IGNORECASE,
)
_FEWEST_WORDS = 4
_MOST_WORDS = 110


def is_sentence(text: str) -> bool:
    """False for a fragment, a question, a pointer to elsewhere, or a run of names."""
    if not _ENDING.search(text) or _HOUSEKEEPING.search(text) or text.count("(") != text.count(")"):
        return False
    words = count_words(CODE_SPAN.sub("x", text))
    return _FEWEST_WORDS <= words <= _MOST_WORDS and count_words(CODE_SPAN.sub("", text)) * 2 >= words


def leads_in(text: str) -> bool:
    return text.endswith((":", "："))


def is_about_the_page(text: str) -> bool:
    """It speaks of "this chapter" or "the table below", which the report's reader does not have."""
    return _ABOUT_THE_PAGE.search(text) is not None


def points_back(text: str) -> bool:
    return _POINTS_BACK.search(text) is not None


def points_to_topic(text: str) -> bool:
    """It opens with "This function" or "It", which the heading or the term above it explains."""
    return _NAMES_ITS_TOPIC.search(text) is not None
