"""Finds the figures, dates and names of a statement that free evidence does not give."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from citewell._text.figures import Figure, find_figures
from citewell._text.grounding import Grounds
from citewell._text.terms import stem

from .evidence import key_terms
from .words import MONTH, NAME, OPENING, Word

# How far the evidence's figure may lie from the statement's, as a share of it, after each kind of word.
_LEEWAY = (
    (re.compile(r"(?:over|above|more than|at least|exceed\w*|超过|多于|至少|逾)\W{0,3}$", re.IGNORECASE), 1, 1.25),
    (re.compile(r"(?:nearly|almost|under|less than|fewer than|近|不到|不足)\W{0,3}$", re.IGNORECASE), 0.9, 1),
    (re.compile(r"(?:about|around|approximately|roughly|some|estimated|~|约)\W{0,3}$", re.IGNORECASE), 0.95, 1.05),
)
_CAPITALISED_RUN = re.compile(r"\b[A-Z][a-z]+(?: (?:of |and |for |the ){0,2}[A-Z][a-z]+){1,6}")


@dataclass(frozen=True)
class Absences:
    links: list[str]
    figures: list[str]
    # Small numbers in words, and months: the evidence may give them in another way.
    counts: list[str]
    # Names of which the evidence has no word, and names of which it has some.
    names: list[str]
    name_parts: list[str]
    # Where the figures start that it gives more exactly.
    rounded: set[int]


def find_absences(statement: str, words: Sequence[Word], evidence: str) -> Absences:
    grounds = Grounds(evidence)
    given = {value for value, _ in grounds.values}
    unmatched = grounds.missing_figures(statement)
    rounded = {figure.start for figure in unmatched if _is_rounded(statement, figure, grounds)}
    counts = [(f.start, f.end) for f in find_figures(statement) if f.loose and f.value not in {"1", *given}]
    counts += [(w.start, w.end) for w in words if w.kind == MONTH and w.key.removeprefix(MONTH) not in given]
    names, name_parts = _absent_names(statement, words, evidence, grounds)
    return Absences(
        links=grounds.missing_links(statement),
        figures=[statement[figure.start : figure.end] for figure in unmatched if figure.start not in rounded],
        counts=[statement[start:end] for start, end in counts],
        names=names,
        name_parts=name_parts,
        rounded=rounded,
    )


def _absent_names(
    statement: str, words: Sequence[Word], evidence: str, grounds: Grounds
) -> tuple[list[str], list[str]]:
    lacking = {stem(name) for name in grounds.missing_names(statement)}
    known = key_terms(evidence) | {stem(_initials(run)) for run in _CAPITALISED_RUN.findall(evidence)}
    known |= {stem(dotted.replace(".", "")) for dotted in re.findall(r"(?:[A-Z]\.){2,5}", evidence)}
    whole: list[str] = []
    partly: list[str] = []
    for word in (word for word in words if word.kind in (NAME, OPENING)):
        written, stems = statement[word.start : word.end], word.key.split()
        unknown = [each for each in stems if each not in known and not _is_inflected(each, known)]
        abbreviated = len(stems) > 1 and stem(_initials(written)) in known
        if lacking.intersection(unknown) and not abbreviated:
            (whole if len(unknown) == len(stems) else partly).append(written)
        elif unknown and not abbreviated and not statement[: word.start].strip():
            # The first word has a capital whatever it is.
            partly.append(written)
    return whole, partly


def _is_rounded(statement: str, figure: Figure, grounds: Grounds) -> bool:
    """Whether it is a given figure in round numbers: "about 500" for 512, or "1.2 million" for 1,234,567."""
    written = statement[figure.start : figure.end]
    if figure.value.count(".") > 1 or re.fullmatch(r"1\d{3}|20\d\d", written):
        return False
    before = statement[max(0, figure.start - 20) : figure.start]
    low, high = next(((low, high) for word, low, high in _LEEWAY if word.search(before)), (1.0, 1.0))
    if not figure.percent and written[0].isdigit() and written[-1].isalpha():
        slack = min(0.05, 0.5 / max(1, int(_significant(figure.value) or 0)))
        low, high = min(low, 1 - slack), max(high, 1 + slack)
    finer = (
        float(value)
        for value, percent in grounds.values
        if percent == figure.percent
        and value.count(".") < 2
        and len(_significant(value)) > len(_significant(figure.value))
    )
    return any(low * float(figure.value) < value < high * float(figure.value) for value in finer)


def _significant(value: str) -> str:
    return value.replace(".", "").strip("0")


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split() if word[0].isupper())


def _is_inflected(name: str, known: frozenset[str]) -> bool:
    """As "Belgian" is, if "Belgium" is known."""
    root = name[: max(4, len(name) - 3)]
    return len(name) > 3 and any(other.startswith(root) and abs(len(other) - len(name)) <= 3 for other in known)
