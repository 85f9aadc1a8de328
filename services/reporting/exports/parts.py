"""A report's sentences, citations and sources by id."""

import math
from functools import cached_property

from citewell import v1 as pb
from citewell._text.markup import plain_text, table_cells
from citewell.errors import InvalidArgument

from .text import line, lines


class Parts:
    """Refuses a report that names a part it does not hold, so that no renderer has to."""

    def __init__(self, report: pb.Report) -> None:
        self.sentences = {sentence.id: sentence for sentence in report.sentences}
        self.citations = {citation.id: citation for citation in report.citations}
        self.sources = {source.id: source for source in report.sources}
        points = [point for chart in report.charts for point in chart.points]
        named = {
            "sentence": {id_ for section in report.sections for id_ in section.sentence_ids} - set(self.sentences),
            "citation": {id_ for each in report.sentences for id_ in each.citation_ids}.union(
                *(point.citation_ids for point in points)
            )
            - set(self.citations),
            "source": {citation.source_id for citation in report.citations} - set(self.sources),
        }
        for kind, missing in named.items():
            if missing:
                raise InvalidArgument(f"The report has no {kind} '{min(missing)}'.", field="report")
        if not all(math.isfinite(point.value) for point in points):
            raise InvalidArgument("A chart has a value that is not a number.", field="report.charts")

    def source_of(self, citation: pb.Citation) -> pb.Source:
        return self.sources[citation.source_id]

    def shown(self, citation: pb.Citation) -> str:
        """A quote for a reader: prose on one line and free of markup; code and tables with their lines."""
        return lines(citation.quote).strip("\n") if citation.id in self._laid_out else self._prose(citation)

    def is_laid_out(self, citation: pb.Citation) -> bool:
        return citation.id in self._laid_out

    def _prose(self, citation: pb.Citation) -> str:
        text, markup = citation.quote, self.source_of(citation).markup
        is_row = text.startswith("|") and text.endswith("|")
        return line(" | ".join(filter(None, table_cells(text, markup))) if is_row else plain_text(text, markup))

    @cached_property
    def _laid_out(self) -> set[str]:
        code = (each for each in self.sentences.values() if each.layout == pb.LAYOUT_CODE)
        rows = (each.id for each in self.citations.values() if each.quote.startswith("|") and "\n" in each.quote)
        return {*rows, *(id_ for sentence in code for id_ in sentence.citation_ids)}
