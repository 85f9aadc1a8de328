"""What a run that succeeded gives its caller."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from citewell import v1 as pb

if TYPE_CHECKING:
    from .table import Table


@dataclass(frozen=True)
class Quote:
    """`text` is the stored text of `source` from `start` to `end`. `page` is 0 if the source has none.

    Usage:

        quote = report.quotes()[0]
        assert client.source_text(quote.source.id)[quote.start : quote.end] == quote.text
    """

    text: str
    source: pb.Source
    start: int
    end: int
    page: int


class Report:
    """One version of a run's report. It prints as Markdown, and a notebook renders it.

    Usage:

        for sentence in report.sentences:
            print(sentence.text, [quote.text for quote in report.quotes(sentence)])
    """

    def __init__(self, run: pb.ResearchRun, message: pb.Report | None = None) -> None:
        self.run = run
        self.message = run.report if message is None else message
        # A refinement is a run too, but the report stays its parent's.
        self.run_id: str = run.refinement.run_id or run.id
        self.version: int = self.message.version
        self.markdown: str = self.message.markdown
        self.answer: str = self.message.answer
        self.answered: bool = self.message.answered
        self.confidence: float = self.message.confidence.score
        self.disputed: bool = self.message.disputed
        self.cut_short_by: str = self.message.cut_short_by
        self.model_unavailable: bool = self.message.model_unavailable
        self.final: bool = self.message.final
        self.title: str = self.message.title
        self.language: str = self.message.language
        self.sections: Sequence[pb.Section] = self.message.sections
        self.citations: Sequence[pb.Citation] = self.message.citations
        self.charts: Sequence[pb.Chart] = self.message.charts
        self.fields: Sequence[pb.OutputField] = self.message.fields
        self.dropped: Sequence[pb.Check] = self.message.dropped
        self.sentences: Sequence[pb.Sentence] = self.message.sentences
        self.sources: Sequence[pb.Source] = self.message.sources
        self.warnings: Sequence[pb.Warning] = run.warnings
        sources = {source.id: source for source in self.sources}
        self._quotes = {
            cited.id: Quote(cited.quote, sources[cited.source_id], cited.start, cited.end, cited.page)
            for cited in self.message.citations
        }

    @property
    def output(self) -> Any:
        """What fills the run's `schema`, as plain Python values. None if it had none."""
        from citewell._reports.json_form import plain_value

        return plain_value(self.message.output) if self.message.HasField("output") else None

    @cached_property
    def table(self) -> "Table | None":
        """The table of a run in the mode "table", or of a report's list. None if there is none."""
        from .table import Table

        return Table(self.message.table, self._quotes) if self.message.HasField("table") else None

    def quotes(self, sentence: pb.Sentence | None = None) -> list[Quote]:
        """Those that a sentence cites, or all."""
        return [self._quotes[id_] for id_ in (self._quotes if sentence is None else sentence.citation_ids)]

    def __str__(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return f"<Report {self.title!r}, version {self.version} of run {self.run_id}>"

    def _repr_markdown_(self) -> str:
        return self.markdown
