"""The writer with no language model, which quotes."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell._text.phrases import Phrases

from ..arranging.arrangement import Arrangement
from ..arranging.local import arrange_for_quoting
from ..selection import within_words
from .evidence import caveats
from .quoting import quoted
from .writer import Section


class LocalWriter:
    def arrange(self, report: Arrangement) -> None:
        arrange_for_quoting(report)

    async def draft(self, section: Section) -> None:
        request, brief = section.request, section.brief
        # A section that was laid out for a model may have more findings than can be quoted.
        findings = within_words(brief.findings, 1.5 * brief.target_words) if brief.target_words else brief.findings
        notes = caveats(request.research.sources, Phrases(request.layout.language))
        question = request.layout.question
        section.send(quoted(findings, question, heading=brief.heading, written=section.written, caveats=notes))

    async def rewrite(self, failures: Sequence[pb.DraftReview], language: str) -> dict[int, str]:
        return {}
