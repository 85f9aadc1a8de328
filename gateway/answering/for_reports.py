"""What a report takes from the hops of answer mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from citewell import v1 as pb
from citewell._server.limits import ANSWERED_COVERAGE
from citewell._server.outage import outage_in
from citewell._text.language import detect_language

from .hunt import Hunt

_BEST_SOURCES = 5
_SAMPLED_PASSAGES = 5
_RELATED = 0.3


def needs_hops(planned: pb.PlanResearchResponse, found: pb.SearchResponse) -> bool:
    """For one question of fact; and for sources in another language, unless a model can translate."""
    plan = planned.plan
    if not found.passages or not plan.sub_questions:
        return False
    if plan.kind == pb.QUESTION_KIND_FACT:
        return all(part.background for part in plan.sub_questions[1:])
    languages = {detect_language(passage.text) for passage in found.passages[:_SAMPLED_PASSAGES]}
    without_model = not planned.usage.model_calls or outage_in(planned.warnings) is not None
    return without_model and detect_language(plan.question) not in languages


@dataclass(frozen=True)
class Hopped:
    # Source ids, the most relevant first.
    order: Sequence[str] = ()
    # The passages of the best chain, even of one too weak to be an answer.
    passage_ids: Sequence[str] = ()
    # Empty unless it answers the question, or is in another language and so all that the report can quote.
    chain: Sequence[pb.Finding] = ()
    # 0 unless it answers the question.
    coverage: float = 0

    @classmethod
    def of(cls, hunt: Hunt, assessment: pb.AssessResponse) -> Self:
        quotes = [quote for link in hunt.answer.chain for quote in link.quotes]
        passage_ids = [
            passage.id
            for passage in hunt.found.passages.values()
            if any(q.source_id == passage.source_id and passage.start <= q.start < passage.end for q in quotes)
        ]
        foreign = hunt.answer.signals.method == pb.ANSWER_METHOD_MEANING
        chain = list(hunt.answer.chain) if assessment.answered or foreign else []
        coverage = max(ANSWERED_COVERAGE, assessment.confidence.coverage) if assessment.answered else 0
        return cls([source.id for source in hunt.sources()], passage_ids, chain, coverage)

    @property
    def best_sources(self) -> Sequence[str]:
        return self.order[:_BEST_SOURCES]

    def finding(self, sub_question_id: str) -> pb.Finding | None:
        """The whole chain as one finding, so that no link is shown without the others."""
        if not self.chain:
            return None
        return pb.Finding(
            id="+".join(link.id for link in self.chain),
            sub_question_id=sub_question_id,
            claim=" ".join(link.claim for link in self.chain),
            quotes=[quote for link in self.chain for quote in link.quotes],
            relevance=1 if self.coverage else _RELATED,
            independent_sources=1,
            topic=self.chain[0].topic if len(self.chain) == 1 else "",
        )


def with_chain(chain: pb.Finding, findings: Sequence[pb.Finding], *, settled: bool) -> list[pb.Finding]:
    """The chain comes first, unless the findings have `settled` the question and it stays within one source.

    A finding that repeats part of the chain gives way to it, unless it holds the whole chain or a dispute.
    """
    repeating = [finding for finding in findings if _places(finding) & _places(chain)]
    if any(_places(chain) <= _places(f) or f.contradicting or f.refutes_premise for f in repeating):
        return list(findings)
    if settled and findings and len({quote.source_id for quote in chain.quotes}) == 1:
        chain.relevance = min(finding.relevance for finding in findings)
        return list(findings) if repeating else [*findings, chain]
    return [chain, *(finding for finding in findings if finding not in repeating)]


def _places(finding: pb.Finding) -> set[tuple[str, int]]:
    return {(quote.source_id, quote.start) for quote in finding.quotes}
