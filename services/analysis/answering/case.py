"""One request for an answer, read once."""

from collections import Counter
from functools import cached_property

from citewell import v1 as pb
from citewell._server.limits import MOST_PASSAGES, checked_language, checked_question
from citewell._text.language import detect_language
from citewell._text.phrases import Phrases
from citewell._text.terms import terms
from citewell.errors import InvalidArgument

from ..brief import check_passage
from ..units import Reading, Unit
from .names import Terms, Wording, title_terms
from .question import Question

_LONGEST_TEXT = 4000
_LONGEST_SUBJECT = 200


class Clue:
    """A passage that may be a link of the chain."""

    def __init__(self, passage: pb.Passage, source: pb.Source, rank: int) -> None:
        self.passage, self.source, self.rank = passage, source, rank
        self.reading = Reading(passage, source, rank)
        labels = list(dict.fromkeys(filter(None, [source.title, *passage.headings[-1:], passage.term.text])))
        self.label = " - ".join(labels)[:200]
        self.titles = [form for label in labels for form in title_terms(label)]
        self.wording = Wording(passage.text[:_LONGEST_TEXT])
        self.label_terms = set(terms(" ".join([*labels, *passage.headings])[:1000], characters=True))
        self.terms = self.label_terms.union(terms(self.wording.text, characters=True))
        # Search's score for the question itself, and its best score for any later query.
        self.search_score = self.lead_score = 0.0
        # The reranker's logit, once it has been asked.
        self.relevance: float | None = None

    @cached_property
    def language(self) -> str:
        return detect_language(self.wording.text[:500])

    def named_in(self, wording: Wording) -> tuple[float, Terms]:
        """How surely a text names this passage's subject, and by which title."""
        return max(((wording.mentions(title), title) for title in self.titles), default=(0.0, ()))

    def holds(self, name: Terms) -> bool:
        return self.terms.issuperset(name)


class Case:
    def __init__(self, request: pb.FindAnswerRequest) -> None:
        text = checked_question(request.question)
        if len(request.passages) > MOST_PASSAGES:
            raise InvalidArgument(f"There are more than {MOST_PASSAGES:,} passages.", field="passages")
        self.sources = {source.id: source for source in request.sources}
        for passage in request.passages:
            check_passage(passage, self.sources)
        clues = (Clue(passage, self.sources[passage.source_id], rank) for rank, passage in enumerate(request.passages))
        self.clues = [clue for clue in clues if clue.reading.units]
        self.results, self.known_chain = list(request.results), list(request.known_chain)
        self._add_search_scores()
        self._counts = Counter(term for clue in self.clues for term in clue.terms)
        own = pb.TermStatistics(
            passage_count=len(self.clues), passages_with_term={term: self._counts[term] for term in terms(text)}
        )
        self.question = Question(text, request.statistics if request.statistics.passage_count else own, request.wanted)
        self.subject = " ".join(request.wanted.subject[:_LONGEST_SUBJECT].split())
        self.whole_question = text
        self.language = checked_language(request.language) or self.question.language
        self.say = Phrases(self.language)

    def leave_out(self, units: set[Unit]) -> None:
        for clue in (clue for clue in self.clues if not units.isdisjoint(clue.reading.units)):
            clue.reading.units = [unit for unit in clue.reading.units if unit not in units]
            clue.terms = clue.label_terms.union(*(unit.terms for unit in clue.reading.units))
        self.clues = [clue for clue in self.clues if clue.reading.units]

    def rarity(self, name: Terms) -> float:
        """1 for a name that at most two of the passages hold, falling as more do."""
        return min(1.0, 6 / (4 + min(self._counts[term] for term in name)))

    def _add_search_scores(self) -> None:
        by_id = {clue.passage.id: clue for clue in self.clues}
        for position, result in enumerate(self.results):
            for hit in result.hits:
                if (clue := by_id.get(hit.passage_id)) and position:
                    clue.lead_score = max(clue.lead_score, hit.score)
                elif clue:
                    clue.search_score = hit.score
        if not self.results:
            for clue in self.clues:
                clue.search_score = 10 / (10 + clue.rank)
