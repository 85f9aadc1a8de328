"""How much a verdict from free evidence may do to a report."""

from citewell import v1 as pb
from citewell._text.terms import terms

# A verdict becomes a citation or a mark. Short of a language model, only like wording makes it sure enough for that.
_LEAST_SHARED = {pb.CHECK_METHOD_RULES: 0.8, pb.CHECK_METHOD_ENTAILMENT: 0.6}
_DECISIVE = (pb.VERDICT_SUPPORTED, pb.VERDICT_CONTRADICTED)


def weighed(text: str, verification: pb.Verification) -> pb.Verification:
    least = _LEAST_SHARED.get(verification.method)
    if least is None or verification.verdict not in _DECISIVE:
        return verification
    said = set(terms(text))
    if len(said.intersection(terms(verification.quote.text))) < least * len(said):
        reason = "The nearest sentence is worded too differently to tell without a language model."
        return pb.Verification(
            verdict=pb.VERDICT_UNVERIFIABLE, method=verification.method, reason=reason, quote=verification.quote
        )
    alone = pb.Verification()
    alone.CopyFrom(verification)
    del alone.other_quotes[:]
    return alone
