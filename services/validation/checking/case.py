"""One statement laid beside its evidence: what every way of checking starts from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from citewell import v1 as pb
from citewell._text.language import detect_language

from .absences import Absences, find_absences
from .differences import Comparison
from .evidence import Excerpt, Shortlist, as_text, bare, readable
from .outcomes import Assessment
from .words import SMALL, read_words

# In characters: how much of the evidence may give a figure or a name.
_NEIGHBOURHOOD = 3000
_COMPARED_SENTENCES = 6
_TELLING_LENGTH = 80
_SAME_LANGUAGE_COVERAGE = 0.6
_IN_LATIN_LETTERS = {"en", "de", "fr", "es", "pt", "it", "nl"}


class Case:
    def __init__(self, statement: str, excerpts: Sequence[Excerpt]) -> None:
        self.text = readable(statement, pb.MARKUP_MARKDOWN)
        self._spellings = {bare(self.text), bare(readable(statement, pb.MARKUP_PLAIN))}
        self.shortlist = Shortlist(self.text, excerpts)
        self.nearest = next(iter(self.shortlist.ranked), None)
        self.words = read_words(self.text)
        self.neighbourhood = self.shortlist.window(_NEIGHBOURHOOD)
        self.coverage = self.shortlist.coverage(self.neighbourhood)
        self._languages = {excerpt.language for excerpt in excerpts}

    def settled(self) -> Assessment | None:
        """The verdict, if it takes no weighing."""
        if not self.shortlist.excerpts:
            return Assessment(pb.VERDICT_UNSUPPORTED, 0, pb.CHECK_METHOD_RULES, "There is no evidence.", None)
        # Only a whole sentence counts: a part of one may have lost its "not" or its "if".
        same = (e for e in (*self.shortlist.ranked, *self.neighbourhood) if e.whole and bare(e.text) in self._spellings)
        if excerpt := next(same, None):
            reason = "The evidence has this very sentence."
            return Assessment(pb.VERDICT_SUPPORTED, 1, pb.CHECK_METHOD_VERBATIM, reason, excerpt)
        return None

    @cached_property
    def absences(self) -> Absences:
        return find_absences(self.text, self.words, as_text(self.neighbourhood))

    @cached_property
    def comparison(self) -> Comparison:
        words = [replace(word, kind=SMALL) if word.start in self.absences.rounded else word for word in self.words]
        return Comparison(self.text, words, self.shortlist.ranked[:_COMPARED_SENTENCES])

    @cached_property
    def language(self) -> str:
        """A short sentence has too few small words to tell, so one with the evidence's words has its language."""
        own = detect_language(self.text)
        if self.nearest is None or self.coverage < _SAME_LANGUAGE_COVERAGE:
            return own
        return self._nearest_language if {own, self._nearest_language} <= _IN_LATIN_LETTERS else own

    @cached_property
    def _nearest_language(self) -> str:
        if self.nearest is None:
            return ""
        return detect_language(self.nearest.text) if len(self.nearest.text) > _TELLING_LENGTH else self.nearest.language

    @property
    def meets_own_language(self) -> bool:
        return self.language in (*self._languages, self._nearest_language)

    @property
    def meets_other_language(self) -> bool:
        return bool(self._languages - {self.language})
