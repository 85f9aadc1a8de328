"""What the tools return: the gateway's replies, less what a model has no use for."""

from collections.abc import Iterable
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, RootModel

from citewell import v1 as pb
from citewell._client.report import Quote as CitedQuote
from citewell._client.report import Report
from citewell._client.table import Cell as TableCell

Result = TypeVar("Result")


class Source(BaseModel):
    id: str
    uri: str
    title: str
    tier: int | None = Field(description="From 1 (most trusted) to 4.")
    reference_number: int | None = Field(description="Its number in the report's citation marks.")
    deleted: bool = Field(description="True if the document has since been deleted. Only its quotes are kept.")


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
    state: Literal["succeeded"] = "succeeded"
    run_id: str
    answered: bool = Field(description="False if the sources do not answer the question.")
    answer: str
    confidence: float = Field(description="From 0 to 1.")
    disputed: bool = Field(description="True if another source says otherwise than the answer.")
    model_unavailable: bool = Field(description="True if the language model was down, and work was done without it.")
    sentences: list[Sentence] = Field(description="Each sentence that cites, with the quotes that it rests on.")
    sources: list[Source]
    warnings: list[str]

    @classmethod
    def of(cls, report: Report, **more: Any) -> Self:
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
            disputed=report.disputed,
            model_unavailable=report.message.model_unavailable,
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


class Cell(BaseModel):
    value: str | int | float | bool | None = Field(description="In the column's type and unit.")
    text: str = Field(description="In the source's words.")
    state: str = Field(description="filled, disputed, not_stated, not_applicable, not_convertible and so on.")
    confidence: float
    quotes: list[Quote] = Field(description="For a disputed cell, those of both sides.")


class Row(BaseModel):
    name: str
    quotes: list[Quote] = Field(description="Why a row that was found belongs.")
    cells: dict[str, Cell]


class Table(BaseModel):
    state: Literal["succeeded"] = "succeeded"
    run_id: str
    summary: str = Field(description="The count, and how complete the list is.")
    rows: list[Row]
    model_unavailable: bool
    sources: list[Source]
    warnings: list[str]

    @classmethod
    def of(cls, report: Report) -> Self:
        def quotes(cited: Iterable[CitedQuote]) -> list[Quote]:
            return [
                Quote(text=q.text, source_id=q.source.id, start=q.start, end=q.end, page=q.page or None) for q in cited
            ]

        def cell(cell: TableCell) -> Cell:
            both = quotes([*cell.quotes, *cell.contradicting])
            return Cell(value=cell.value, text=cell.text, state=cell.state, confidence=cell.confidence, quotes=both)

        return cls(
            run_id=report.run_id,
            summary=report.message.table.summary,
            rows=[
                Row(name=row.name, quotes=quotes(row.quotes), cells={key: cell(row[key]) for key in row.cells})
                for row in report.table or ()
            ],
            model_unavailable=report.model_unavailable,
            sources=_sources(source for source in report.sources if source.reference_number),
            warnings=_messages(report.warnings),
        )


class CheckedSentence(BaseModel):
    text: str
    verdict: str
    support: float
    reason: str
    quotes: list[Quote] = Field(description="The deciding quote first.")


class Verification(BaseModel):
    state: Literal["succeeded"] = "succeeded"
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


class Unfinished(BaseModel):
    """It has none of a result's fields, so that it cannot pass for a question with no answer."""

    state: Literal["queued", "running", "waiting"] = Field(description="`waiting`: for a reply from whoever began it.")
    run_id: str
    progress: str = Field(description="What it did last.")
    next_step: str = "The work goes on. Call wait_for_run with this run_id for the result, or cancel_run to end it."


class SoFar(RootModel[Result | Unfinished], Generic[Result]):
    """The result, or else the id to wait on."""

    # MCP wants an object at the root of a result's schema.
    model_config = ConfigDict(json_schema_extra={"type": "object"})


class Cancellation(BaseModel):
    run_id: str
    state: str = Field(description="`cancelled`, unless it had already `succeeded` or `failed`.")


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


def state_of(run: pb.ResearchRun) -> str:
    return str(pb.RunState.Name(run.state)).removeprefix("RUN_STATE_").lower()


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
        Source(
            id=s.id,
            uri=s.uri,
            title=s.title,
            tier=s.tier or None,
            reference_number=s.reference_number or None,
            deleted=s.deleted,
        )
        for s in sources
    ]


def _messages(warnings: Iterable[pb.Warning]) -> list[str]:
    return [warning.message for warning in warnings]
