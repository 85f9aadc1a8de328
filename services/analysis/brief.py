"""One request for analysis, read once for both the local and the model's way of answering it."""

from collections import Counter
from functools import cached_property

from citewell import v1 as pb
from citewell._server.limits import MOST_PASSAGES
from citewell._text.language import detect_language
from citewell._text.phrases import Phrases
from citewell._text.terms import terms
from citewell.errors import InvalidArgument

from .units import Reading, Unit

_DEFAULT_MAX_FINDINGS = 12


class Brief:
    def __init__(self, request: pb.AnalyzeRequest, has_model: bool = False) -> None:
        self.has_model = has_model
        self.request, self.plan, self.part = request, request.plan, request.sub_question
        if not self.part.question.strip():
            raise InvalidArgument("The sub-question is empty.", field="sub_question.question")
        if len(request.passages) > MOST_PASSAGES:
            raise InvalidArgument(f"There are more than {MOST_PASSAGES:,} passages.", field="passages")
        self.sources = {source.id: source for source in request.sources}
        for passage in request.passages:
            check_passage(passage, self.sources)
        self.readings = [Reading(p, self.sources[p.source_id], rank) for rank, p in enumerate(request.passages)]
        read = set(request.read_passage_ids)
        self.unread = [reading for reading in self.readings if reading.passage.id not in read]
        self.known, self.given = list(request.known_findings), list(request.given_findings)
        self.max_findings = request.max_findings if request.max_findings > 0 else _DEFAULT_MAX_FINDINGS
        self.say = Phrases(self.plan.language)
        self.wordings = list(self.part.keywords) or [self.part.question]
        self.statistics = request.statistics if request.statistics.passage_count else self._count_terms()
        self._known_places = {(q.source_id, q.start) for finding in self.known for q in finding.quotes}

    @cached_property
    def requested(self) -> list[Reading]:
        """The unread passages of the pages and sections that were asked for, in reading order."""
        by_id = {reading.passage.id: reading for reading in self.unread}
        hits = (hit for result in self.request.results if result.query.HasField("read") for hit in result.hits)
        return list(dict.fromkeys(by_id[hit.passage_id] for hit in hits if hit.passage_id in by_id))

    def lead(self, text: str, score: float, *, private: bool = False, purpose: str = "gap") -> pb.Lead:
        query = pb.Query(query=text, purpose=self.say(f"purpose.{purpose}"), priority=2, language=detect_language(text))
        return pb.Lead(query=query, score=round(min(1.0, score), 4), private=private)

    def is_known(self, unit: Unit) -> bool:
        return (unit.quote.source_id, unit.quote.start) in self._known_places

    def _count_terms(self) -> pb.TermStatistics:
        counts = Counter(term for reading in self.readings for term in reading.terms)
        wanted = {term: counts[term] for term in terms(" ".join(self.wordings))}
        return pb.TermStatistics(passage_count=len(self.readings), passages_with_term=wanted)


def check_passage(passage: pb.Passage, sources: dict[str, pb.Source]) -> None:
    if passage.source_id not in sources:
        raise InvalidArgument(f"The source of passage '{passage.id}' is not in the request.", field="sources")
    inside = all(passage.start <= block.start <= block.end <= passage.end for block in passage.blocks)
    if passage.end - passage.start != len(passage.text) or not inside:
        raise InvalidArgument(f"The offsets of passage '{passage.id}' do not fit its text.", field="passages")
    if not passage.blocks:
        passage.blocks.add(kind=pb.BLOCK_KIND_PARAGRAPH, start=passage.start, end=passage.end)
