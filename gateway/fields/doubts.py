"""What a short answer must show, beyond its confidence, to become a field's value.

A field's question is mostly its subject, so any sentence on the subject covers it well.
"""

import re

from citewell import v1 as pb
from citewell._text.grounding import evidence_text
from citewell._text.terms import terms

# Words that begin alike count as one: "founder" and "founded".
_SAME_START = 5
# In logits. Below this, the reader often takes any name in the sentence for the one that was asked for.
_SURE_READING = 9


def is_decided(guess: pb.ShortAnswer) -> bool:
    """Where no rule decides a yes or a no, the guess is only the likelier of the two."""
    by_default = guess.signals.type == pb.ANSWER_TYPE_YES_NO and not guess.signals.well_formed
    return bool(guess.chain) and not by_default and not guess.false_premise


def is_to_the_point(guess: pb.ShortAnswer, question: str, subject: str) -> bool:
    if guess.signals.method == pb.ANSWER_METHOD_LANGUAGE_MODEL:
        return True
    holding = [link for link in guess.chain if any(guess.text in quote.text for quote in link.quotes)]
    on_the_subject = [link for link in holding or guess.chain if _is_about(link, subject, guess)]
    asked = _starts(question) - _starts(subject)
    named = not asked or any(asked & _starts(evidence_text(link.quotes)) for link in on_the_subject)
    # With no reader, the margin is 0.
    return bool(on_the_subject) and guess.signals.reader_margin >= (0 if named else _SURE_READING)


def spelling_in(guess: pb.ShortAnswer, name: str) -> str:
    """The name as the chain's quotes spell it. Empty if they do not."""
    quotes = (quote for link in guess.chain for quote in link.quotes)
    found = re.search(re.escape(name), evidence_text(quotes), re.IGNORECASE)
    return found[0] if found else ""


def _is_about(link: pb.Finding, subject: str, guess: pb.ShortAnswer) -> bool:
    """It names most of the subject, or another link leads to it by naming its title."""
    wanted, title = _starts(subject), _starts(" ".join(link.quotes[0].context[:1]))
    others = " ".join(quote.text for other in guess.chain if other != link for quote in other.quotes)
    led_to = bool(title) and title <= _starts(others)
    return not wanted or led_to or 2 * len(wanted & _starts(evidence_text(link.quotes))) > len(wanted)


def _starts(text: str) -> set[str]:
    return {term[:_SAME_START] for term in terms(text)}
