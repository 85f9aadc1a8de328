"""Takes a caller's own edit. Their words are kept; those that the evidence does not bear out are marked."""

import asyncio
from collections.abc import Sequence
from itertools import pairwise

from citewell import v1 as pb
from citewell._reports.evidence import distinct_quotes
from citewell._server import limits
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.terms import terms
from citewell.errors import InvalidArgument, one_line

from ..writing import Checked
from ..writing.checked import LABELS
from ..writing.review import claim_of
from .aligning import Aligner, Written
from .held import Held, Likeness
from .job import Job
from .parts import Edit, Heading, Line, Part, lines_in, new_line, nothing_changed
from .weighing import weighed

MOST_WRITTEN = 1000
_BATCH = 50
_FORERUNNERS, _LEAST_LIKENESS = 2, 0.3
_BLOCKS_PER_SENTENCE = 8
_PASSING = (pb.VERDICT_SUPPORTED, pb.VERDICT_NO_CLAIM)
_LABEL = pb.Check(verdict=pb.VERDICT_NO_CLAIM, method=pb.CHECK_METHOD_RULES, support=1)
_TOO_LONG = pb.Check(verdict=pb.VERDICT_UNVERIFIABLE, method=pb.CHECK_METHOD_RULES)


async def sync(job: Job) -> Edit:
    job.begin(pb.STAGE_VALIDATION)
    aligner = await asyncio.to_thread(Aligner, job.base, job.parts)
    parts = await asyncio.to_thread(aligner.align, job.wish.markdown)
    written = [part for part in parts if isinstance(part, Written)]
    limits.check_size(len(written), MOST_WRITTEN, "The edit has {} new or changed sentences", "markdown")
    if not written and not lines_in(parts):
        raise InvalidArgument("To sync, give the whole edited report; this has no sentence.", field="markdown")
    warnings = []
    if aligner.styled:
        message = "Emphasis, images, quote blocks, rules and the nesting of lists are not kept; their words are."
        warnings.append(pb.Warning(reason="FORMATTING_DROPPED", message=message))
    if aligner.changed_references:
        message = "Changes to the reference list are not kept: it is written from the sources that are cited."
        warnings.append(pb.Warning(reason="REFERENCES_IGNORED", message=message))
    if parts == job.parts:
        return nothing_changed(
            Edit(parts, warnings=warnings), f"The Markdown says what version {job.base.version} does."
        )
    held, kept = await job.held(), {part.key for part in parts}
    gone = [line for line in lines_in(job.parts) if line.key not in kept]
    new = await _Check(job, held, parts, gone).lines(written)
    filling = iter(new)
    parts = [next(filling) if isinstance(part, Written) else part for part in parts]
    marked = [line for line in new if line.sentence.check.verdict not in _PASSING]
    for line in marked:
        message = f"The sources do not bear out “{one_line(line.sentence.text, 200)}”, so it is marked."
        warnings.append(pb.Warning(reason="SENTENCE_UNSUPPORTED", message=message))
    summary = f"Sentences: {len(new)} new or changed, {len(marked)} of them marked; {len(gone)} replaced or removed."
    return Edit(parts, warnings=[*warnings, *_heading_warnings(job, parts)], summary=summary)


class _Check:
    """First against the quotes of the sentences that one resembles, then against all that the run read."""

    def __init__(self, job: Job, held: Held, parts: Sequence[Part], gone: Sequence[Line]) -> None:
        self._job, self._held, self._gone = job, held, [line for line in gone if line.citations]
        self._context, self._validation = job.context, job.context.services.validation
        self._before = {id(part): _text(above) for above, part in pairwise(parts)}
        self._checks: dict[int, Checked] = {}

    async def lines(self, written: Sequence[Written]) -> list[Line]:
        for part in written:
            if part.draft.layout in LABELS:
                self._checks[id(part)] = Checked(part.draft, _LABEL)
            elif part.draft.layout != pb.LAYOUT_CODE and len(part.draft.text) > limits.LONGEST_STATEMENT:
                self._checks[id(part)] = Checked(part.draft, _TOO_LONG)
        claims = [part for part in written if id(part) not in self._checks]
        likeness = Likeness(line.sentence.text for line in self._gone)
        await self._check("forerunners", [(part, self._forerunners(part, likeness)) for part in claims])
        if failed := [part for part in claims if self._checks[id(part)].check.verdict not in _PASSING]:
            await self._check("passages", await self._look_further(failed))
        outcomes = (self._checks[id(part)] for part in written)
        return [new_line(outcome, self._held.confidence_of(outcome.draft.quotes)) for outcome in outcomes]

    def _forerunners(self, part: Written, likeness: Likeness) -> list[pb.Quote]:
        alike = [self._gone[index] for index in likeness.best(part.draft.text, _FORERUNNERS, _LEAST_LIKENESS)]
        drafts = [self._held.draft(line) for line in alike]
        if drafts and part.draft.inference:
            part.draft.formulas.extend(drafts[0].formulas)
        # A second forerunner counts only if it brings words that the first lacks: two sentences were joined.
        lacking = set(terms(part.draft.text)).difference(*(terms(draft.text) for draft in drafts[:1]))
        if drafts[1:] and len(lacking.intersection(terms(drafts[1].text))) < 2:
            del drafts[1]
        return distinct_quotes(quote for draft in drafts for quote in draft.quotes)

    async def _look_further(self, parts: Sequence[Written]) -> list[tuple[Written, list[pb.Quote]]]:
        blocks = [block for passage in await self._held.blocks(self._held.passages) for block in passage]
        blocks = distinct_quotes([*(quote for finding in self._held.findings for quote in finding.quotes), *blocks])
        likeness = await asyncio.to_thread(Likeness, (block.text for block in blocks))
        near = {id(part): self._nearest(part, blocks, likeness) for part in parts}
        found = [(part, near[id(part)]) for part in parts if part.draft.layout == pb.LAYOUT_CODE]
        prose = [part for part in parts if part.draft.layout != pb.LAYOUT_CODE and near[id(part)]]
        for first in range(0, len(prose), _BATCH):
            batch, request = prose[first : first + _BATCH], pb.VerifyStatementsRequest(options=self._job.options)
            for part in batch:
                indexes = range(len(request.evidence), len(request.evidence) + len(near[id(part)]))
                request.evidence.extend(near[id(part)])
                before = self._before[id(part)]
                request.statements.add(text=part.draft.text, preceding_text=before, evidence_indexes=indexes)
            reply = await self._context.ask(
                f"verify/{first}", pb.STAGE_VALIDATION, self._validation.VerifyStatements, request
            )
            for part, result in zip(batch, reply.verifications, strict=True):
                if result.verdict == pb.VERDICT_SUPPORTED:
                    found.append((part, [result.quote, *result.other_quotes]))
                elif weighed(part.draft.text, result).verdict == pb.VERDICT_CONTRADICTED:
                    check = pb.Check(verdict=result.verdict, method=result.method, support=result.support)
                    self._checks[id(part)] = Checked(part.draft, check)
        return found

    def _nearest(self, part: Written, blocks: Sequence[pb.Quote], likeness: Likeness) -> list[pb.Quote]:
        """Those of the sources that its marks name come first."""
        alike = [blocks[index] for index in likeness.best(part.draft.text, 3 * _BLOCKS_PER_SENTENCE, 0)]
        alike.sort(key=lambda block: self._held.sources[block.source_id].reference_number not in part.numbers)
        half = _BLOCKS_PER_SENTENCE // 2
        best = [blocks[index] for index in likeness.best(part.draft.text, half, 0)]
        return distinct_quotes([*alike[:half], *best, *alike])[:_BLOCKS_PER_SENTENCE]

    async def _check(self, name: str, offers: Sequence[tuple[Written, list[pb.Quote]]]) -> None:
        for first in range(0, len(offers), _BATCH):
            batch = offers[first : first + _BATCH]
            request = pb.CheckClaimsRequest(options=self._job.options, question=self._job.question)
            for part, quotes in batch:
                request.claims.append(claim_of(part.draft, self._before[id(part)]))
                request.claims[-1].quotes.extend(quotes)
            reply = await self._context.ask(
                f"check/{name}/{first}", pb.STAGE_VALIDATION, self._validation.CheckClaims, request
            )
            for (part, quotes), result in zip(batch, reply.results, strict=True):
                draft = pb.Draft(quotes=[quotes[index] for index in result.quote_indexes])
                draft.MergeFrom(part.draft)
                draft.inference = result.inferred
                self._checks[id(part)] = Checked(draft, result.check)


def _heading_warnings(job: Job, parts: Sequence[Part]) -> list[pb.Warning]:
    """A heading has no room for a mark."""
    quotes = (pb.Quote(text=each.quote) for line in lines_in(parts) for each in line.citations)
    grounds = Grounds(f"{job.question}\n{evidence_text(quotes)}")
    texts = [part.text for part in parts if isinstance(part, Heading) and not part.shown]
    texts += [line.sentence.text for line in lines_in(parts) if not line.key and line.layout in LABELS]
    return [
        pb.Warning(
            reason="HEADING_UNSUPPORTED",
            message=f"The heading “{one_line(text, 200)}” has a figure or a link that no quote gives.",
        )
        for text in texts
        if not grounds.gives_figures_and_links(text)
    ]


def _text(part: Part) -> str:
    text = part.sentence.text if isinstance(part, Line) else part.draft.text if isinstance(part, Written) else ""
    return text[: limits.LONGEST_STATEMENT]
