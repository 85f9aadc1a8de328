"""Lays a report out around the sections that are already being written."""

from collections.abc import Sequence

from citewell import v1 as pb
from citewell._reports.layers import given_findings

from ..selection import Said


class Settled:
    def __init__(self, request: pb.ArrangeReportRequest, *, whole: bool) -> None:
        self._plan, self._briefs = request.plan, {brief.id: brief for brief in request.settled}
        self.findings = [finding for brief in request.settled for finding in brief.findings]
        said = Said()
        for finding in self.findings:
            said.take(finding, whole=False)
        # What is left for the other sections.
        self.free = [f for f in request.findings if not (self.findings and said.has(f, whole=whole))]
        if self._plan.fixed_outline:
            # Such a section stays, and would otherwise say that the sources have nothing for it.
            served = {finding.sub_question_id for finding in (*self.free, *self.findings)}
            self.free += [finding for finding in request.findings if finding.sub_question_id not in served]

    def kept_in(self, body: Sequence[pb.SectionBrief]) -> list[pb.SectionBrief]:
        """The body with the settled sections as they were, and the others given what they build on."""
        parts = {section.id: section.sub_question_ids for section in self._plan.outline}
        for brief in body if self._briefs else ():
            for part in parts.get(brief.id, ())[:1]:
                brief.given_findings.extend(given_findings(self._plan, part, self.findings))
        return [self._briefs.get(brief.id, brief) for brief in body]
