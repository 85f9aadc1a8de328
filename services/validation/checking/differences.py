"""Lays a statement beside the nearest sentences of the evidence, and finds where it departs from them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from citewell import v1 as pb
from citewell._text.negation import is_negated

from .evidence import Excerpt, key_terms
from .outcomes import Difference
from .roles import swapped
from .rows import from_another_row
from .vocabulary import ANY_CONDITION, CONDITION, NEGATIVE
from .words import FIGURE, HEDGE, MONTH, NAME, NO, OPENING, OPPOSITE, ORDINAL, PLAIN, SMALL, UNIT, WEEKDAY, YEAR, Word

# Agreement is counted in words on either side of a place: 1 for a content word, half for a small one.
_REACH = 4
_LIKELY, _CERTAIN = 2.5, 4.0
_LONGEST_SUBSTITUTION = 12
# Far above any real sentence.
_MOST_PAIRS = 20_000
_SAME_SENTENCE, _NEAR_COPY = 0.7, 0.7
_SPECIFIC = (FIGURE, YEAR, MONTH, WEEKDAY, NAME)


@dataclass(frozen=True)
class _Place:
    """A word of the evidence, and how far the words around it agree with those around a word of the statement."""

    excerpt: Excerpt
    word: Word
    left: float
    right: float

    @property
    def agreement(self) -> float:
        return self.left + self.right


class Comparison:
    def __init__(self, statement: str, words: Sequence[Word], nearest: Sequence[Excerpt]) -> None:
        self._text, self._words, self._nearest = statement, words, nearest
        self._terms = key_terms(statement)

    def differences(self) -> list[Difference]:
        if not self._nearest:
            return []
        if self._pairs() > _MOST_PAIRS:
            return [Difference(pb.VERDICT_PARTIAL, "It is too long or repetitive to compare.", self._nearest[0], True)]
        return [
            *swapped(self._text, self._words, self._nearest),
            *from_another_row(self._terms, self._nearest),
            *self._replaced(),
            *self._edited(),
            *self._negation_added(),
            *self._negation_dropped(),
            *self._unconditional(),
            *self._unhedged(),
        ]

    def _pairs(self) -> int:
        """How many pairs of words the rules would lay side by side."""

        def classes(words: Iterable[Word]) -> Counter[str]:
            return Counter(word.key if word.kind in (PLAIN, SMALL) else word.kind for word in words)

        theirs = classes(word for excerpt in self._nearest for word in excerpt.words)
        return sum(count * theirs[name] for name, count in classes(self._words).items())

    def reworded(self) -> Difference | None:
        """Ordinary words in the place of others. They may be synonyms, or a name that no capital gives away."""
        for own, theirs in self._substitutions():
            weight = sum(word.weight for word in own if word.is_content)
            if weight >= 1 and not key_terms(self._own(own)) <= self._nearest[0].terms:
                return Difference(pb.VERDICT_PARTIAL, self._instead(own, theirs), self._nearest[0], False)
        return None

    def _edited(self) -> Iterator[Difference]:
        """A near copy of a sentence, with one name, date or figure in the place of another of any kind."""
        for own, theirs in self._substitutions():
            new, old = ([word for word in run if word.kind in _SPECIFIC] for run in (own, theirs))
            shared = any(word.matches(other) for word in new for other in old)
            # "2 km" may well be "2,000 m".
            if own[-1].kind == theirs[-1].kind == UNIT:
                continue
            if new and old and not shared and max(len(own), len(theirs)) <= 3 and not self._is_listed(new[0], old[0]):
                yield Difference(pb.VERDICT_CONTRADICTED, self._instead(own, theirs), self._nearest[0], True)

    def _is_listed(self, word: Word, beside: Word) -> bool:
        return self._lists(_Place(self._nearest[0], beside, 0, 0), word)

    def _substitutions(self) -> Iterator[tuple[Sequence[Word], Sequence[Word]]]:
        """The runs that differ, if nearly all the rest of the statement is the nearest sentence's, in order."""
        theirs = self._nearest[0].words if self._nearest else []
        matcher = SequenceMatcher(None, [w.key for w in self._words], [w.key for w in theirs], autojunk=False)
        steps = matcher.get_opcodes()
        if sum(end - start for step, start, end, _, _ in steps if step == "equal") >= _NEAR_COPY * len(self._words):
            for step, start, end, first, last in steps:
                # A sentence may go on beyond either end of the statement.
                if start == 0:
                    first = max(first, last - end)
                elif end == len(self._words):
                    last = min(last, first + end - start)
                if step == "replace" and max(end - start, last - first) <= _LONGEST_SUBSTITUTION:
                    yield self._words[start:end], theirs[first:last]

    def _own(self, run: Sequence[Word]) -> str:
        return self._text[run[0].start : run[-1].end]

    def _instead(self, own: Sequence[Word], theirs: Sequence[Word], excerpt: Excerpt | None = None) -> str:
        other = (excerpt or self._nearest[0]).text[theirs[0].start : theirs[-1].end]
        return f"It says “{self._own(own)}” where the evidence says “{other}”."

    def _replaced(self) -> Iterator[Difference]:
        """A figure, unit, date, name or one of two opposites, where the evidence has another of its kind."""
        for index, word in enumerate(self._words):
            if word.kind in (PLAIN, SMALL, NO, HEDGE):
                continue
            places = list(self._places(index))
            same = max((place.agreement for place in places if place.word.matches(word)), default=0)
            rivals = [place for place in places if not place.word.matches(word) and not self._lists(place, word)]
            rival = max(rivals, key=lambda place: place.agreement, default=None)
            if rival is None:
                continue
            if rival.agreement < same + 1.5:
                # Opposites need no common context, if the evidence has only the other one.
                only_other = word.kind.startswith(OPPOSITE) and len(rivals) == len(places)
                if only_other and rival.excerpt is self._nearest[0]:
                    yield Difference(pb.VERDICT_PARTIAL, self._instead([word], [rival.word]), rival.excerpt, False)
                continue
            # A unit belongs to its figure, so the figure alone is context enough.
            by_figure = word.kind == UNIT and not same
            if rival.agreement >= _LIKELY or by_figure:
                certain = min(rival.left, rival.right) >= 1 and rival.agreement >= max(_CERTAIN, same + 2.5)
                reason = self._instead([word], [rival.word], rival.excerpt)
                yield Difference(pb.VERDICT_CONTRADICTED, reason, rival.excerpt, certain or by_figure)

    def _places(self, index: int) -> Iterator[_Place]:
        word = self._words[index]
        for excerpt in self._nearest:
            for at, other in enumerate(excerpt.words):
                if other.matches(word) or _same_kind(word, other):
                    left = _agree(self._words, index - 1, excerpt.words, at - 1, -1)
                    right = _agree(self._words, index + 1, excerpt.words, at + 1, 1)
                    if _comparable(self._words, index, excerpt.words, at):
                        yield _Place(excerpt, other, left, right)

    @staticmethod
    def _lists(place: _Place, word: Word) -> bool:
        """Whether the evidence names both, as in "Alice and Bob" or "Camden, London"."""
        words = place.excerpt.words
        at = words.index(place.word)
        for run in (words[at + 1 :], words[:at][::-1]):
            for other in run:
                if other.matches(word):
                    return True
                if other.kind != place.word.kind and other.key not in (",", "and", "or", "和", "或"):
                    break
        return False

    def _negation_added(self) -> Iterator[Difference]:
        for at in (at for at, word in enumerate(self._words) if word.kind == NO):
            if found := self._without(self._words, at, [(e, e.words) for e in self._nearest]):
                agreement, excerpt = found
                reason = "It is negated, and the evidence is not."
                yield Difference(pb.VERDICT_CONTRADICTED, reason, excerpt, agreement >= _CERTAIN)
            elif (denied := _denied(self._words, at)) and not any(denied & _all_denied(e.words) for e in self._nearest):
                yield Difference(
                    pb.VERDICT_PARTIAL, "The evidence does not deny what it denies.", self._nearest[0], False
                )

    def _negation_dropped(self) -> Iterator[Difference]:
        closest = self._nearest[0]
        negative = is_negated(self._text) or NEGATIVE.search(self._text)
        for at in (at for at, word in enumerate(closest.words) if word.kind == NO):
            agreement, _ = self._without(closest.words, at, [(closest, self._words)]) or (0, None)
            if agreement >= _CERTAIN or (agreement and not negative):
                reason = "The evidence is negated, and it is not."
                yield Difference(pb.VERDICT_CONTRADICTED, reason, closest, agreement >= _CERTAIN)

    @staticmethod
    def _without(
        words: Sequence[Word], at: int, others: Sequence[tuple[Excerpt, Sequence[Word]]]
    ) -> tuple[float, Excerpt] | None:
        """Where the other side has what this negation denies, unless it denies that too."""
        denied = next((n for n in range(at + 1, min(at + 5, len(words))) if words[n].is_content), None)
        if denied is None:
            return None
        plain, negated = [], [-1.0]
        for excerpt, theirs in others:
            for place in (n for n, other in enumerate(theirs) if other.matches(words[denied])):
                opening = place - (denied - at)
                agreement = _agree(words, denied, theirs, place, 1)
                agreement += max(_agree(words, at - 1, theirs, opening - skip, -1) for skip in (0, 1, -1))
                if any(other.kind == NO for other in _clause_before(theirs, place)):
                    negated.append(agreement)
                else:
                    plain.append((agreement, excerpt))
        best = max(plain, key=lambda found: found[0], default=None)
        return best if best and best[0] >= 1 and best[0] > max(negated) + 1 else None

    def _unconditional(self) -> Iterator[Difference]:
        closest = self._nearest[0]
        marker = CONDITION.search(closest.text)
        if marker is None or ANY_CONDITION.search(self._text):
            return
        condition = re.split(r"[,;，；。]|\.(?:\s|$)| then ", closest.text[marker.start() :])[0]
        rest = key_terms(closest.text.replace(condition, " "))
        own = key_terms(condition[len(marker[0]) :]) - rest
        said = len(self._terms & rest)
        restates = said >= _SAME_SENTENCE * len(self._terms) and said >= len(rest) / 2
        if restates and own and len(own & self._terms) < len(own) / 2:
            yield Difference(pb.VERDICT_PARTIAL, f"It leaves out the condition “{condition}”.", closest, True)

    def _unhedged(self) -> Iterator[Difference]:
        closest, words = self._nearest[0], self._words
        if any(word.kind == HEDGE or word.key in ("can", "could", "like") for word in words):
            return
        for at in (at for at, word in enumerate(closest.words) if word.kind == HEDGE):
            # "may be" becomes "is", and "may cause" becomes "causes" or "will cause".
            after = at + 1 + any(word.key in ("be", "have") for word in closest.words[at + 1 : at + 2])
            for place in range(len(words)):
                left = max(_agree(closest.words, at - 1, words, place - skip, -1) for skip in (1, 2))
                right = _agree(closest.words, after, words, place, 1)
                if min(left, right) >= 1 and left + right >= _LIKELY:
                    hedge = closest.text[closest.words[at].start : closest.words[at].end]
                    yield Difference(pb.VERDICT_PARTIAL, f"The evidence says only “{hedge}”.", closest, True)
                    return


def _agree(own: Sequence[Word], index: int, theirs: Sequence[Word], at: int, step: int) -> float:
    """How far two sentences run alike from these places. Ending together counts as a word."""
    total = 0.0
    for _ in range(_REACH):
        inside = 0 <= index < len(own), 0 <= at < len(theirs)
        if not all(inside):
            return total + (not any(inside))
        if not own[index].matches(theirs[at]):
            break
        total += own[index].weight
        index, at = index + step, at + step
    return total


def _same_kind(word: Word, other: Word) -> bool:
    kinds = {word.kind, other.kind}
    return kinds in ({NAME, OPENING}, {FIGURE, ORDINAL}) or (len(kinds) == 1 and word.kind != OPENING)


def _comparable(own: Sequence[Word], index: int, theirs: Sequence[Word], at: int) -> bool:
    """Units are compared only if their figures are the same, and figures only if their units do not differ."""
    if own[index].kind == UNIT:
        return _figure_beside(own, index) == _figure_beside(theirs, at)
    return len({word.key for word in (*own[index + 1 : index + 2], *theirs[at + 1 : at + 2]) if word.kind == UNIT}) < 2


def _figure_beside(words: Sequence[Word], at: int) -> str:
    """The figure that a unit follows, or that a currency sign precedes."""
    return next((word.key for word in words[max(0, at - 1) : at + 2] if word.key.startswith("#")), "")


def _denied(words: Sequence[Word], at: int) -> set[str]:
    """The first few content words after a negation."""
    return {word.key for word in [word for word in words[at + 1 : at + 8] if word.is_content][:3]}


def _all_denied(words: Sequence[Word]) -> set[str]:
    return {key for at, word in enumerate(words) if word.kind == NO for key in _denied(words, at)}


def _clause_before(words: Sequence[Word], at: int) -> Iterator[Word]:
    for word in words[max(0, at - 6) : at][::-1]:
        if word.key in (",", "but"):
            return
        yield word
