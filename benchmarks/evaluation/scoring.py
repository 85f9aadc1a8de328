"""What counts as a right answer, and how well a score foretells one."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

_RIGHT_FROM_F1 = 0.5
BINS = 10
_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")
_ARTICLES = {"a", "an", "the"}
_YES_OR_NO = (["yes"], ["no"])


def tokens(text: str) -> list[str]:
    """As SQuAD's scorer has them: no case, punctuation or articles. A Chinese character is a token."""
    bare = "".join(c for c in text.lower() if c not in string.punctuation and unicodedata.category(c)[0] != "P")
    return [token for token in _TOKEN.findall(bare) if token not in _ARTICLES]


def f1(answer: str, golds: Sequence[str]) -> float:
    """Against the gold answer that suits it best."""
    return max(_f1(tokens(answer), tokens(gold)) for gold in golds)


def is_right(answer: str, golds: Sequence[str]) -> bool:
    """It holds a gold answer, or shares half its words with one. A wrong number is wrong whatever its unit."""
    given = tokens(answer)
    if all(tokens(gold) in _YES_OR_NO for gold in golds):
        return f1(answer, golds) == 1
    return contains(answer, golds) or any(
        _f1(given, gold) >= _RIGHT_FROM_F1 and not _differ_in_number(given, gold) for gold in map(tokens, golds)
    )


def _differ_in_number(given: list[str], gold: list[str]) -> bool:
    ours, theirs = (set(re.findall(r"\d+", " ".join(side))) for side in (given, gold))
    return bool(ours - theirs) and bool(theirs - ours)


def contains(text: str, golds: Sequence[str]) -> bool:
    spaced = f" {' '.join(tokens(text))} "
    return any(f" {' '.join(gold)} " in spaced for gold in map(tokens, golds) if gold)


def _f1(given: list[str], gold: list[str]) -> float:
    # As in HotpotQA's scorer, yes and no earn no partial credit.
    if given in _YES_OR_NO or gold in _YES_OR_NO:
        return float(given == gold)
    shared = (Counter(given) & Counter(gold)).total()
    return 2 * shared / (len(given) + len(gold)) if shared else 0.0


@dataclass(frozen=True)
class Bin:
    mean_score: float
    outcomes: list[bool]


def bins(scored: Sequence[tuple[float, bool]]) -> list[Bin]:
    """Of equal width, without the empty ones."""
    groups: list[list[tuple[float, bool]]] = [[] for _ in range(BINS)]
    for score, right in scored:
        groups[min(int(score * BINS), BINS - 1)].append((score, right))
    return [Bin(fmean(score for score, _ in group), [right for _, right in group]) for group in groups if group]


def calibration_error(scored: Sequence[tuple[float, bool]]) -> float:
    return sum(abs(each.mean_score * len(each.outcomes) - sum(each.outcomes)) for each in bins(scored)) / len(scored)
