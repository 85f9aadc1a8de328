"""The confidence of a table or of a filled schema."""

from statistics import fmean

from citewell import v1 as pb
from citewell._text.phrases import Phrases

_PARTS = ("score", "coverage", "evidence_quality", "credibility", "cross_validation")


def assess_values(request: pb.AssessRequest) -> pb.AssessResponse:
    """The mean over all values, so that the empty ones count against it."""
    filled = sum(each.score > 0 for each in request.values)
    reason = Phrases(request.plan.language)("field.overall", filled=filled, fields=len(request.values))
    confidence = pb.Confidence(reason=reason)
    for part in _PARTS:
        setattr(confidence, part, round(fmean(getattr(each, part) for each in request.values), 4))
    return pb.AssessResponse(confidence=confidence, answered=bool(filled))
