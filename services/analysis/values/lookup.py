"""The values that are wanted of one subject, and the passages in which they are looked up."""

from collections import Counter
from collections.abc import Sequence, Set
from functools import cached_property

from google.protobuf.json_format import MessageToDict

from citewell import v1 as pb
from citewell._server.limits import checked_question
from citewell._text.language import detect_language
from citewell._text.lexicons import pattern
from citewell._text.phrases import Phrases
from citewell._text.status import NOT_IN_FORCE
from citewell._text.terms import terms

from ..brief import Brief
from ..units import Reading, Unit
from .names import Terms, Wording, title_terms
from .question import Question
from .subjects import Subjects

_LONGEST_TEXT = 4000
_LONGEST_NAME = 200


class Clue:
    """A passage that may be a link of a chain."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.passage, self.source, self.units = reading, reading.passage, reading.source, reading.units
        labels = list(
            dict.fromkeys(filter(None, [self.source.title, *self.passage.headings[-1:], self.passage.term.text]))
        )
        self.is_in_force = self.source.status not in NOT_IN_FORCE
        self.label = " - ".join(labels)[:_LONGEST_NAME]
        self.titles = [form for label in labels for form in title_terms(label)]
        self.wording = Wording(self.passage.text[:_LONGEST_TEXT])
        self.label_terms = set(terms(" ".join([*labels, *self.passage.headings])[:1000], characters=True))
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


class Row:
    """One short answer is a row of one value, with no subject."""

    def __init__(self, brief: Brief, wanted: Sequence[pb.WantedValue]) -> None:
        self.brief, self.subject = brief, " ".join(wanted[0].subject[:_LONGEST_NAME].split())
        self.clues = [Clue(reading) for reading in brief.readings if reading.units]
        self.counts = Counter(term for clue in self.clues for term in clue.terms)
        self._add_search_scores(brief.request.results)
        self.lookups = [Lookup(self, each) for each in wanted]
        self.subjects = Subjects(self.subject, [each.question for each in self.lookups], brief)

    def leave_out(self, units: Set[Unit]) -> None:
        for clue in (clue for clue in self.clues if not units.isdisjoint(clue.units)):
            clue.units = [unit for unit in clue.units if unit not in units]
            clue.terms = clue.label_terms.union(*(unit.terms for unit in clue.units))
        self.clues[:] = [clue for clue in self.clues if clue.units]

    def rarity(self, name: Terms) -> float:
        """1 for a name that at most two of the passages hold, falling as more do."""
        return min(1.0, 6 / (4 + min(self.counts[term] for term in name)))

    def _add_search_scores(self, results: Sequence[pb.QueryResult]) -> None:
        by_id = {clue.passage.id: clue for clue in self.clues}
        for position, result in enumerate(results):
            for hit in result.hits:
                if (clue := by_id.get(hit.passage_id)) and position:
                    clue.lead_score = max(clue.lead_score, hit.score)
                elif clue:
                    clue.search_score = hit.score
        for clue in () if results else self.clues:
            clue.search_score = 10 / (10 + clue.reading.rank)


class Lookup:
    """One wanted value. A cell is looked for in its subject's own sentences; a question may take several hops."""

    def __init__(self, row: Row, wanted: pb.WantedValue) -> None:
        brief, self.row, self.wanted, self.clues = row.brief, row, wanted, row.clues
        self.name = " ".join(wanted.name[:_LONGEST_NAME].split())
        self.text = checked_question(
            wanted.question or (self.worded(row.subject) if terms(self.name) else brief.part.question)
        )
        self.is_cell = bool(self.name or row.subject) and self.text != brief.plan.question
        self.options = [str(option) for option in MessageToDict(wanted.form.options)]
        own = {term: row.counts[term] for term in terms(self.text)}
        statistics = brief.request.statistics
        if not statistics.passage_count:
            statistics = pb.TermStatistics(passage_count=len(row.clues), passages_with_term=own)
        self.question = Question(self.text, statistics, wanted)
        self.say = brief.say if brief.plan.language else Phrases(self.question.language)

    def worded(self, subject: str) -> str:
        """The question that a column's name stands for."""
        say, kind = Phrases(detect_language(self.name)), self.wanted.type
        if kind == pb.VALUE_TYPE_BOOLEAN:
            shape = "whether"
        elif pattern("column.participle").fullmatch(self.name):
            shape = "when"
        else:
            is_plural = self.name.endswith("s") and not self.wanted.unit
            shape = "how_many" if kind == pb.VALUE_TYPE_NUMBER and is_plural else "what"
        if not subject and shape == "what":
            return say("column.plain", name=self.name)
        return say(f"column.{shape}", name=self.name, subject=subject or say("column.it"))
