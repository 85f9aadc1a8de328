"""The evidence that a report's runs have gathered, read back from their rounds and snapshots."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from citewell import v1 as pb
from citewell._reports.evidence import place, quotes_in
from citewell._text.markup import quote_text
from citewell._text.sentences import sentence_spans
from citewell._text.terms import terms

from ..runtime.context import RunContext
from ..runtime.redaction import Redactor
from ..runtime.store.store import Store
from ..statements import block_quotes
from .parts import ROWS, Line, place_of

_KINDS = {pb.LAYOUT_CODE: pb.BLOCK_KIND_CODE} | dict.fromkeys(ROWS, pb.BLOCK_KIND_TABLE)
_WHOLE = (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_TABLE, pb.BLOCK_KIND_TERM)


class Held:
    def __init__(self, context: RunContext, report: pb.Report, rounds: Sequence[pb.Round]) -> None:
        self._context = context
        # Only a listed source is sure to have been kept.
        self.sources = {source.id: source for source in report.sources}
        findings = (finding for record in rounds for finding in record.findings)
        self.findings = [f for f in findings if all(quote.source_id in self.sources for quote in quotes_in(f))]
        self.passages = list({p.id: p for r in rounds for p in r.passages if p.source_id in self.sources}.values())
        self._quotes = {place(quote): quote for finding in self.findings for quote in quotes_in(finding)}
        places = {citation.id: place_of(citation) for citation in report.citations}
        rated = sorted((s for s in report.sentences if s.HasField("confidence")), key=lambda s: s.confidence.score)
        self._confidences = {places[id_]: sentence.confidence for sentence in rated for id_ in sentence.citation_ids}

    @classmethod
    async def load(cls, context: RunContext, store: Store, run_id: str, report: pb.Report) -> "Held":
        """Without what has been deleted since. The report's own quotes stay."""
        redactor = Redactor(store, context.services)

        async def read() -> list[pb.Round]:
            earlier = [each.run_id for each in await store.refined_versions(run_id) if each.version <= report.version]
            return [record for id_ in (run_id, *earlier) for record in await redactor.rounds(id_)]

        return cls(context, report, await context.retrying(read))

    def draft(self, line: Line) -> pb.Draft:
        sentence = line.sentence
        return pb.Draft(
            text=sentence.text,
            layout=sentence.layout,
            quotes=[self._quotes.get(place_of(each)) or self._quote(each, line) for each in line.citations],
            inference=sentence.kind == pb.SENTENCE_KIND_INFERENCE,
            formulas=sentence.formulas,
            cells=sentence.cells,
            code_language=sentence.code_language,
            step=sentence.step,
        )

    def confidence_of(self, quotes: Iterable[pb.Quote]) -> pb.Confidence | None:
        """That of the weakest of the quotes that a sentence has rested on before."""
        known = filter(None, map(self._confidences.get, map(place, quotes)))
        return min(known, key=lambda confidence: confidence.score, default=None)

    def around(self, quotes: Iterable[pb.Quote]) -> list[pb.Passage]:
        places = set(map(place, quotes))
        return [p for p in self.passages if any(s == p.source_id and p.start <= a < p.end for s, a, _ in places)]

    async def blocks(self, passages: Sequence[pb.Passage]) -> list[list[pb.Quote]]:
        """The paragraphs, list items, tables and code of each passage."""
        by_source: dict[str, list[pb.Passage]] = defaultdict(list)
        for passage in passages:
            by_source[passage.source_id].append(passage)
        for source_id, own in by_source.items():
            first = min(passage.start for passage in own)
            text = await self._snapshot(source_id, first, max(passage.end for passage in own))
            for passage in own:
                passage.text = text[passage.start - first : passage.end - first]
        return [block_quotes(passage, self.sources[passage.source_id]) for passage in passages]

    async def _snapshot(self, source_id: str, start: int, end: int) -> str:
        text = ""
        while (missing := end - start - len(text)) > 0:
            request = pb.GetSnapshotRequest(source_id=source_id, start=start + len(text), max_length=missing)
            more = (await self._context.call(pb.STAGE_SEARCH, self._context.services.search.GetSnapshot, request)).text
            if not more:
                break
            text += more
        return text

    def _quote(self, citation: pb.Citation, line: Line) -> pb.Quote:
        """A quote that no finding holds: an earlier refinement took it straight from a passage."""
        source = self.sources[citation.source_id]
        quote = pb.Quote(
            source_id=source.id,
            text=citation.quote,
            start=citation.start,
            end=citation.end,
            page=citation.page,
            anchor=citation.anchor,
            markup=source.markup,
            kind=_KINDS.get(line.layout, pb.BLOCK_KIND_PARAGRAPH),
            code_language=line.sentence.code_language,
        )
        above = [text for passage in self.around([quote])[:1] for text in (*passage.headings, passage.term.text)]
        quote.context.extend(dict.fromkeys(filter(None, (source.title, *above))))
        return quote


class Likeness:
    """Ranks texts by the words that they share with another, rare words counting most."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._holding: dict[str, list[int]] = defaultdict(list)
        self._count = 0
        for text in texts:
            for term in dict.fromkeys(terms(text)):
                self._holding[term].append(self._count)
            self._count += 1

    def best(self, text: str, most: int, least_share: float) -> list[int]:
        """The indexes of those that hold at least that share of the text's weight."""
        scores: Counter[int] = Counter()
        total = 0.0
        for term in dict.fromkeys(terms(text)):
            holding = self._holding.get(term, [])
            total += (weight := math.log(1 + self._count / max(len(holding), 1)))
            scores.update(dict.fromkeys(holding, weight))
        return [index for index, score in scores.most_common(most) if score >= least_share * total]


def sentences_of(block: pb.Quote) -> Iterator[pb.Quote]:
    spans = [(0, len(block.text))] if block.kind in _WHOLE else sentence_spans(block.text)
    for start, end in spans:
        quote = pb.Quote()
        quote.CopyFrom(block)
        quote.text, quote.start, quote.end = block.text[start:end], block.start + start, block.start + end
        yield quote


class Said:
    """What a report already quotes."""

    def __init__(self, report: pb.Report) -> None:
        self._spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for citation in report.citations:
            self._spans[citation.source_id].append((citation.start, citation.end))
        self._texts = {sentence.text for sentence in report.sentences}

    def holds(self, quote: pb.Quote) -> bool:
        overlaps = any(start < quote.end and quote.start < end for start, end in self._spans[quote.source_id])
        return overlaps or quote_text(quote) in self._texts

    def take_new(self, findings: Iterable[pb.Finding], most: int) -> list[pb.Finding]:
        """The first findings that repeat neither the report nor one another."""
        new: list[pb.Finding] = []
        for finding in findings:
            rows = [quote for quote in finding.quotes if quote.kind == pb.BLOCK_KIND_TABLE]
            own = [q for q in finding.quotes if q.kind != pb.BLOCK_KIND_TERM and not (rows[1:] and q is rows[0])]
            if own and len(new) < most and not any(map(self.holds, own)):
                new.append(finding)
                for quote in own:
                    self._spans[quote.source_id].append((quote.start, quote.end))
                    self._texts.add(quote_text(quote))
        return new
