"""All that a run's searches have returned."""

import re
import unicodedata

from citewell import v1 as pb
from citewell._server.privacy import GIVEN_URL

from .ranking import fuse


class Found:
    def __init__(self) -> None:
        self.results: list[pb.QueryResult] = []
        self.passages: dict[str, pb.Passage] = {}
        self.sources: dict[str, pb.Source] = {}
        self._term_counts: dict[str, tuple[int, int]] = {}
        self._passage_count = 0

    def add(self, reply: pb.SearchResponse) -> None:
        self.results += reply.results
        self.passages.update((passage.id, passage) for passage in reply.passages)
        for source in reply.sources:
            # A page that is read again by its address stays one that a provider returned.
            if source.id not in self.sources or list(source.providers) != [GIVEN_URL]:
                self.sources[source.id] = source
        # On the web each search counts in other pages; the largest sample of a term is the best.
        sample = reply.statistics.passage_count
        self._passage_count = max(self._passage_count, sample)
        for term, count in reply.statistics.passages_with_term.items():
            if sample > self._term_counts.get(term, (0, 0))[1]:
                self._term_counts[term] = count, sample

    def statistics(self) -> pb.TermStatistics | None:
        total = self._passage_count
        counts = {term: round(count * total / sample) for term, (count, sample) in self._term_counts.items()}
        return pb.TermStatistics(passage_count=total, passages_with_term=counts) if total else None

    def source_order(self) -> list[str]:
        return fuse(map(self.sources_of, self.results))

    def sources_of(self, result: pb.QueryResult) -> list[str]:
        return list(dict.fromkeys(self.passages[hit.passage_id].source_id for hit in result.hits))

    def places(self, results: list[pb.QueryResult]) -> list[pb.Passage]:
        """Where the hits lie, without their text."""
        hit_ids = dict.fromkeys(hit.passage_id for result in results for hit in result.hits)
        return [
            pb.Passage(
                id=p.id,
                source_id=p.source_id,
                start=p.start,
                end=p.end,
                headings=p.headings,
                anchor=p.anchor,
                blocks=p.blocks,
                term=p.term,
            )
            for p in map(self.passages.__getitem__, hit_ids)
        ]


def normalised(query: str) -> str:
    """Without letter case and punctuation; "+" and "#" tell C, C++ and C# apart."""
    return " ".join(re.findall(r"[\w+#]+", unicodedata.normalize("NFKC", query).casefold()))


def for_readers(source: pb.Source) -> pb.Source:
    """Without its fingerprint, which only grading needs."""
    copy = pb.Source()
    copy.CopyFrom(source)
    copy.signals.ClearField("fingerprint")
    return copy
