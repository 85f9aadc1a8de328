"""Says in plain words why a score is what it is."""

from collections.abc import Iterator, Sequence

from citewell import v1 as pb
from citewell._server.limits import ANSWERED_COVERAGE
from citewell._text.phrases import Phrases

_WELL_COVERED = 0.8
# The weight of tier 3, and the recency of sources between two and three years old.
_WEAK_SOURCES, _OLD = 0.65, 0.5
# In log-odds. A smaller effect is not worth a reader's attention.
_NOTABLE = 0.25
_DOUBTS = {
    "coverage": "words",
    "quoted_coverage": "words",
    "names_missing": "names",
    "names_titled": "subject",
    "names_untitled": "subject",
    "connection": "connection",
    "links": "links",
    "search_lead": "rivals",
    "well_formed": "form",
    "reader_margin": "reading",
    "reader_probability": "reading",
}


def reason_for_evidence(confidence: pb.Confidence, findings: Sequence[pb.Finding], local: bool, say: Phrases) -> str:
    coverage = confidence.coverage
    extent = "well" if coverage >= _WELL_COVERED else "partly" if coverage >= ANSWERED_COVERAGE else "barely"
    extent = "by_words" if local and extent == "well" else extent
    return say.joined([say(f"why.covers_{extent}"), *map(say, weaknesses(confidence, findings))])


def reason_for_answer(confidence: pb.Confidence, disputed: bool, say: Phrases) -> str:
    tenths = min(max(round(confidence.score * 10), 1), 9)
    opening = say("why.odds", n=tenths) if confidence.calibrated else say("why.estimate")
    return say.joined([opening, *([say("why.disputed")] if disputed else _main_doubt(confidence, say))])


def reason_for_withholding(confidence: pb.Confidence, say: Phrases) -> str:
    return say.joined([say("why.withheld"), *_main_doubt(confidence, say)])


def weaknesses(confidence: pb.Confidence, findings: Sequence[pb.Finding]) -> Iterator[str]:
    if any(finding.contradicting for finding in findings):
        yield "why.disputed"
    elif all(finding.independent_sources < 2 for finding in findings):
        yield "why.unconfirmed"
    elif all(finding.independent_sources >= 2 for finding in findings):
        yield "why.confirmed"
    else:
        yield "why.partly_confirmed"
    if confidence.credibility <= _WEAK_SOURCES:
        yield "why.weak_sources"
    if confidence.HasField("recency") and confidence.recency <= _OLD:
        yield "why.old"


def _main_doubt(confidence: pb.Confidence, say: Phrases) -> list[str]:
    worst = min(confidence.factors, key=lambda factor: factor.effect, default=pb.Factor())
    return [say(f"doubt.{_DOUBTS.get(worst.name, 'relevance')}")] if worst.effect <= -_NOTABLE else []
