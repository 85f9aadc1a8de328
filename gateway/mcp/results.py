"""What the tools return: the gateway's replies, less what a model has no use for."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, Field

from citewell import v1 as pb
from citewell.client.report import Report


class Source(BaseModel):
    id: str
    uri: str
    title: str
    tier: int | None = Field(description="From 1 (most trusted) to 4.")
    reference_number: int | None = Field(description="Its number in the report's citation marks.")


class Quote(BaseModel):
    """Verbatim: the stored text of the source from `start` to `end`, in code points."""

    text: str
    source_id: str
    start: int
    end: int
    page: int | None


class Sentence(BaseModel):
    text: str
    quotes: list[Quote]


class Answer(BaseModel):
    run_id: str
    answered: bool = Field(description="False if the sources do not answer the question.")
    answer: str
    confidence: float = Field(description="From 0 to 1.")
    sentences: list[Sentence] = Field(description="Each sentence that cites, with the quotes that it rests on.")
    sources: list[Source]
    warnings: list[str]

    @classmethod
    def of(cls, report: Report, **more: str) -> Self:
        cited = {citation.source_id for citation in report.message.citations}
        quotes = {
            each.id: Quote(
                text=each.quote, source_id=each.source_id, start=each.start, end=each.end, page=each.page or None
            )
            for each in report.message.citations
        }
        return cls(
            run_id=report.run_id,
            answered=report.answered,
            answer=report.answer,
            confidence=round(report.confidence, 3),
            sentences=[
                Sentence(text=sentence.text, quotes=[quotes[id_] for id_ in sentence.citation_ids])
                for sentence in report.sentences
                if sentence.citation_ids
            ],
            sources=_sources(source for source in report.sources if source.id in cited),
            warnings=_messages(report.warnings),
            **more,
        )


class Research(Answer):
    markdown: str = Field(description="The whole report, with its references.")


class CheckedSentence(BaseModel):
    text: str
    verdict: str
    support: float
    reason: str
    quotes: list[Quote] = Field(description="The deciding quote first.")


class Verification(BaseModel):
    verdict: str = Field(description="supported, partial, unsupported, contradicted, unverifiable or no_claim.")
    support: float = Field(description="From 0 to 1.")
    reason: str
    sentences: list[CheckedSentence]
    sources: list[Source]
    warnings: list[str]

    @classmethod
    def of(cls, reply: pb.VerifyResponse) -> Self:
        return cls(
            verdict=_verdict(reply.whole),
            support=round(reply.whole.support, 3),
            reason=reply.whole.reason,
            sentences=[_checked(sentence.text, sentence.verification) for sentence in reply.sentences],
            sources=_sources(reply.sources),
            warnings=_messages(reply.warnings),
        )


class Passage(Quote):
    headings: list[str]


class Passages(BaseModel):
    passages: list[Passage] = Field(description="The best first.")
    sources: list[Source]
    warnings: list[str]

    @classmethod
    def of(cls, reply: pb.SearchKnowledgeBaseResponse) -> Self:
        passages = [
            Passage(
                text=each.text,
                source_id=each.source_id,
                start=each.start,
                end=each.end,
                page=next((block.page for block in each.blocks if block.page), None),
                headings=list(each.headings),
            )
            for each in reply.passages
        ]
        return cls(passages=passages, sources=_sources(reply.sources), warnings=_messages(reply.warnings))


class KnowledgeBase(BaseModel):
    name: str
    description: str
    document_count: int


class KnowledgeBases(BaseModel):
    knowledge_bases: list[KnowledgeBase]


def _checked(text: str, check: pb.Verification) -> CheckedSentence:
    quotes = [
        Quote(text=each.text, source_id=each.source_id, start=each.start, end=each.end, page=each.page or None)
        for each in (check.quote, *check.other_quotes)
        if each.text
    ]
    return CheckedSentence(
        text=text, verdict=_verdict(check), support=round(check.support, 3), reason=check.reason, quotes=quotes
    )


def _verdict(check: pb.Verification) -> str:
    return str(pb.Verdict.Name(check.verdict)).removeprefix("VERDICT_").lower()


def _sources(sources: Iterable[pb.Source]) -> list[Source]:
    return [
        Source(id=s.id, uri=s.uri, title=s.title, tier=s.tier or None, reference_number=s.reference_number or None)
        for s in sources
    ]


def _messages(warnings: Iterable[pb.Warning]) -> list[str]:
    return [warning.message for warning in warnings]
