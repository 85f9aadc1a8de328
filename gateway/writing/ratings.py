"""Carries the confidence of findings over to the sentences and sections that rest on them."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._text.phrases import Phrases

_PARTS = ("score", "coverage", "evidence_quality", "credibility", "cross_validation")


class Ratings:
    def __init__(self, findings: Iterable[pb.RatedFinding]) -> None:
        # A quote that serves several findings is as good as the best of them, which comes last.
        ascending = sorted(findings, key=lambda finding: finding.confidence.score)
        self._by_place = {place(quote): finding.confidence for finding in ascending for quote in finding.places}

    def of_sentence(self, quotes: Iterable[pb.Quote]) -> pb.Confidence | None:
        return min(filter(None, map(self._by_place.get, map(place, quotes))), key=_score, default=None)


def of_section(sentences: Sequence[pb.Sentence], say: Phrases) -> pb.Confidence | None:
    rated = [sentence.confidence for sentence in sentences if sentence.HasField("confidence")]
    if len(rated) < 2:
        return rated[0] if rated else None
    section = pb.Confidence(reason=say("why.section", reason=min(rated, key=_score).reason))
    for part in _PARTS:
        setattr(section, part, round(fmean(getattr(each, part) for each in rated), 4))
    if recencies := [each.recency for each in rated if each.HasField("recency")]:
        section.recency = round(fmean(recencies), 4)
    return section


def _score(confidence: pb.Confidence) -> float:
    return confidence.score
