"""Notices an answer taken from a sentence that is on the subject, but silent on the point."""

from citewell import v1 as pb
from citewell._text.grounding import evidence_text
from citewell._text.rivals import replaced_word


def point_not_covered(question: str, answer: pb.ShortAnswer) -> str:
    """The asker's word that no quote has, and in whose place the answer's sentence has another. Empty if none."""
    signals = answer.signals
    is_whole_row = signals.method == pb.ANSWER_METHOD_TABLE and answer.whole
    by_words = is_whole_row or signals.method in (pb.ANSWER_METHOD_READER, pb.ANSWER_METHOD_WORDS)
    if not by_words or signals.type != pb.ANSWER_TYPE_SPAN:
        return ""
    quotes = [quote for link in answer.chain for quote in link.quotes]
    evidence = evidence_text(quotes)
    if answer.whole:
        return replaced_word(question, answer.text, evidence, "")
    words = (
        replaced_word(question, quote.text, evidence, answer.text) for quote in quotes if answer.text in quote.text
    )
    return next(filter(None, words), "")
