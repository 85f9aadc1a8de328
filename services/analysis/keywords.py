"""What a sub-question asks for, as terms weighted by how much of its meaning each carries."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import pairwise

from citewell import v1 as pb
from citewell._text.common_words import CHINESE_FILLER, COMMON_TERMS, GENRE_TERMS
from citewell._text.grounding import find_names
from citewell._text.terms import UNSPACED, is_unspaced, terms

_COMMON_WEIGHT = 0.3
_FULL_TERMS, _TAIL_WEIGHT = 9, 0.15
_NAME_WEIGHT = 1.3
_AMBIENT_SHARE = 0.08
_SMALL_COLLECTION = 1000
_PAIR_WEIGHT = 0.6
# An everyday word that a collection lacks is more often a synonym than a different subject.
_ABSENT_WEIGHT = 0.8


def is_small_collection(statistics: pb.TermStatistics) -> bool:
    return statistics.passage_count < _SMALL_COLLECTION


class Keywords:
    def __init__(self, text: str, statistics: pb.TermStatistics, widespread: Set[str] = frozenset()) -> None:
        self.text = text
        spaced = CHINESE_FILLER.sub(" ", text)
        ordered = terms(spaced, parts=False) or terms(text, parts=False)
        self.names = set(terms(" ".join(find_names(f"of {text}")), parts=False)) - COMMON_TERMS
        self._counts: Mapping[str, int] = statistics.passages_with_term
        self._total = max(1, statistics.passage_count)
        self.in_small_collection = is_small_collection(statistics)
        self._whole_words = set(re.findall(f"[{UNSPACED}]+", spaced))
        straddling = self._straddling_pairs(ordered)
        self.weights = {term: self._weight(term) for term in ordered if term not in straddling}
        self.pairs = set(pairwise(ordered))
        self._ambient = {name for name in self.names if self._counts.get(name, 0) > _AMBIENT_SHARE * self._total}
        self._ambient = self.names & widespread if self.in_small_collection else self._ambient
        if self._ambient >= self.weights.keys() - COMMON_TERMS:
            self._ambient = set()
        for name in self._ambient.intersection(self.weights):
            self.weights[name] *= _COMMON_WEIGHT
        # No one passage holds every word of a long brief, so the words after the weightiest count for less.
        heaviest_first = sorted(self.weights.values(), reverse=True)
        self._total_weight = sum(heaviest_first[:_FULL_TERMS]) + _TAIL_WEIGHT * sum(heaviest_first[_FULL_TERMS:]) or 1.0

    def share(self, found: Iterable[str]) -> float:
        """How much of the meaning these terms hold, 0 to 1."""
        return min(1.0, sum(self.weights.get(term, 0) for term in set(found)) / self._total_weight)

    def share_beyond(self, found: set[str], given: set[str]) -> float:
        """Like `share`, of the meaning that `given` leaves; of all of it if that leaves none."""
        left = self.share(self.weights.keys() - given)
        return self.share(found - given) / left if left else self.share(found)

    def share_in_context(self, found: Iterable[str]) -> float:
        """Like `share`, but a name that the whole collection is about goes without saying."""
        return self.share([*found, *self._ambient])

    def match(self, places: Sequence[tuple[float, set[str]]]) -> float:
        """Like `share`, where a term counts by the best of the places that it stands in."""
        credit = (w * max((c for c, held in places if term in held), default=0) for term, w in self.weights.items())
        return min(1.0, sum(credit) / self._total_weight)

    def words_for(self, wanted: set[str]) -> list[str]:
        """The asker's own words for some terms."""
        words = re.findall(rf"[{UNSPACED}]+|[^\s{UNSPACED},;:?!？，。/“”\"()]+", CHINESE_FILLER.sub(" ", self.text))
        return [word for word in dict.fromkeys(words) if wanted.intersection(terms(word, parts=False))]

    def _weight(self, term: str) -> float:
        # A single character is not counted by search; it is common.
        count = self._counts.get(term, self._total // 4)
        # Padding keeps a word that most of a three-page collection holds from weighing nothing.
        rarity = math.log((self._total + 20) / (max(count, 0.002 * self._total) + 1)) + 0.3
        weight = float(rarity**1.3)
        if (term in GENRE_TERMS and (self.in_small_collection or not count)) or (len(term) == 1 and is_unspaced(term)):
            return weight * _COMMON_WEIGHT
        if is_unspaced(term):
            # An absent pair inside a longer run may only straddle two words; one that stands alone is a word.
            return weight * (1 if term in self._whole_words else _PAIR_WEIGHT * (1 if count else 0.5))
        if term in self.names:
            return weight * _NAME_WEIGHT
        return weight * (_COMMON_WEIGHT if term in COMMON_TERMS else 1 if count else _ABSENT_WEIGHT)

    def _straddling_pairs(self, ordered: Sequence[str]) -> set[str]:
        """Pairs of characters that join the end of one word to the start of the next, and so stand nowhere."""
        return {
            middle
            for before, middle, after in zip(ordered, ordered[1:], ordered[2:], strict=False)
            if is_unspaced(middle)
            and middle == before[-1] + after[0]
            and not self._counts.get(middle)
            and self._counts.get(before)
            and self._counts.get(after)
        }
