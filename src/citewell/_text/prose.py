"""Tells whether a sentence can stand in a report, away from its page."""

import re

from citewell._text.markup import CODE_SPAN
from citewell._text.patterns import any_of
from citewell._text.remembering import remembered
from citewell._text.terms import STOP_WORDS, count_words

_ENDING = re.compile(r"""[.!。！:：；][)"'”’」』）]*(?:\[\d+\])*$""")


_HOUSEKEEPING = any_of(
    r"^\(?(?:(?:for example, |also,? |please )?see|refer to|for (?:more|further|full) (?:details|information))\b",
    r"^(?:(?:the )?source code|availability|raises an auditing|read more|click|copyright|all rights reserved)\b",
    r"^(?:subscribe|sign up|share this)\b|(?:^|\()(?:contributed|patch) by|please refer to|listed separately",
    r"^(?:参见|详见|另见|请参|点击|版权)",
)
_ABOUT_THE_PAGE = any_of(
    r"\b(?:this|the (?:next|previous|following|preceding)) "
    r"(?:(?:sub)?section|chapter|page|document|article|tutorial|howto|guide|post|table|figure|output)s?\b",
    r"\b(?:shown|described|discussed|listed|mentioned|explained|documented|noted|see|given) "
    r"(?:above|below|earlier|later|here|previously|in (?:table|figure))\b",
    r"\b(?:above|below)[.,:)]|\bthe above\b|\b(?:this|previous|preceding) example|^the following\b.*\.$|^the table\b",
    r"如下|上述|上文|下文|以下是|本文|本节",
)
_DEFINED_THING = "function|method|class|module|parameter|option|setting|command|attribute|exception|decorator|package"
_POINTS_BACK = any_of(
    r"^(?:this|these|those|that|they|their|its|he|she|his|her|such|both|another|here)\b",
    r"^(?:however|but|and|or|also|thus|hence|so|then|therefore|otherwise|instead|similarly|likewise|again|now)\b",
    r"^(?:additionally|furthermore|moreover|alternatively|conversely|consequently|nevertheless|nonetheless)\b",
    r"^(?:there|first|second|secondly|third|next|finally|still|essentially),",
    r"^(?:on the other hand|either way|doing so|suppose)\b",
    r"^as (?:a result|such|shown|previously|mentioned|noted|an alternative|an example)\b",
    r"^(?:for (?:example|instance)|in (?:addition|particular|contrast|other words|either|both|turn|that))\b",
    r"^the (?:latter|former|same|other|reason|result|first|second|usual|corresponding|most \w+ is)\b",
    r"^(?:to do (?:so|that)|if (?:so|not|it|they|that|either)|when it|note that (?:it|they))\b",
    rf"^(?:\S+ ){{1,7}}(?:such(?! as| that)|these|this(?! (?:{_DEFINED_THING})))\b",
    # "It is recommended to" points nowhere.
    r"^it\b(?! is (?:\w+ ){0,2}(?:\w+ed|\w+ble|important|best|better|wise|necessary|safe|common|useful|good) t)",
    r"^(?:该|此|其|这|那|他|她|它|但|而|因此|所以|另外|同时|不过|然而|并|后来|之后|随后|例如)",
)
_NAMES_ITS_TOPIC = any_of(rf"^(?:this (?:{_DEFINED_THING})|it|its|he|his|she|her)\b", "^[该其他她它]")
_FEWEST_WORDS = 4
_MOST_WORDS = 110


@remembered
def is_sentence(text: str) -> bool:
    """False for a fragment, a question, a pointer to elsewhere, or a run of names."""
    if not _ENDING.search(text) or _HOUSEKEEPING.search(text) or text.count("(") != text.count(")"):
        return False
    words = count_words(CODE_SPAN.sub("x", text))
    return _FEWEST_WORDS <= words <= _MOST_WORDS and count_words(CODE_SPAN.sub("", text)) * 2 >= words


def is_statement(text: str) -> bool:
    """A sentence but for its stop, as on a slide. Small words tell it from a heading or a menu."""
    small_words = sum(word in STOP_WORDS for word in text.lower().split()) + 2 * bool(re.search("[的是了，为在]", text))
    return not _ENDING.search(text) and not is_question(text) and small_words >= 2 and is_sentence(f"{text}.")


def is_question(text: str) -> bool:
    return text.endswith(("?", "？"))


def is_warning(text: str) -> bool:
    return re.match(r"(?:warning|note|caution|important|注意|警告)\s*[:：]", text, re.IGNORECASE) is not None


def is_version_note(text: str) -> bool:
    return re.match(r"(?:New|Changed|Added|Deprecated) (?:in|since) version", text) is not None


@remembered
def is_about_the_page(text: str) -> bool:
    """It speaks of "this chapter" or "the table below", which the report's reader does not have."""
    return _ABOUT_THE_PAGE.search(text) is not None


@remembered
def cites_its_document(text: str) -> bool:
    return re.search(r"\b(?:Section|Chapter|Table|Figure) \d", text) is not None


@remembered
def points_back(text: str) -> bool:
    return _POINTS_BACK.search(text) is not None


def points_to_topic(text: str) -> bool:
    """It opens with "This function" or "It", which the heading or the term above it explains."""
    return _NAMES_ITS_TOPIC.search(text) is not None
