"""Finds the figures, links and names of a claim that running text does not give."""

import re
from collections.abc import Iterable

from citewell._text.figures import Figure
from citewell._text.grounding import Grounds
from citewell._text.lexicons import either
from citewell._text.terms import stem

from .case import Case
from .evidence import as_text, key_terms
from .words import FIGURE, NAME

# How far the evidence's figure may lie from the claim's, as a share of it, after each kind of word.
_LEEWAY = {"checking.over": (1, 1.25), "checking.under": (0.9, 1), "checking.about": (0.95, 1.05)}
_BOUNDS = ("checking.over", "checking.under")


def missing_figure_or_link(case: Case) -> str:
    """What no judge may pass."""
    if links := case.grounds.missing_links(case.text):
        return f"The evidence does not give the link “{links[0]}”."
    for figure in case.grounds.missing_figures(case.text):
        if figure not in rounded_figures(case):
            return f"The evidence does not give the figure “{case.text[figure.start : figure.end]}”."
    return ""


def missing_name(case: Case) -> str:
    """A name of which the evidence has no word, no initials and no other form, as "Belgium" is of "Belgian"."""
    lacking = {stem(name) for name in case.grounds.missing_names(case.text)}
    known = key_terms(as_text(case.neighbourhood).replace(".", "")) if lacking else frozenset()
    for word in (word for word in case.words if word.kind == NAME and lacking.issuperset(word.key.split())):
        stems = word.key.split()
        if stem("".join(each[0] for each in stems)) not in known and not any(_has_form(known, each) for each in stems):
            return f"The evidence does not mention “{case.text[word.start : word.end]}”."
    return ""


def rounded_figures(case: Case) -> list[Figure]:
    return [each for each in case.grounds.missing_figures(case.text) if _is_rounded(case.text, each, case.grounds)]


def reframed_figure(case: Case) -> str:
    """A figure that the evidence gives only with another bound, or as another part of a change."""
    for word in (word for word in case.words if word.kind == FIGURE):
        own = _frame(case.text, word.start)
        given = [(e, each.start) for e in case.neighbourhood for each in e.words if each.key == word.key]
        frames = [_frame(excerpt.text, start) for excerpt, start in given]
        if frames and all(own != other and (other in _BOUNDS or (own and other)) for other in frames):
            excerpt, start = given[0]
            before = " ".join(excerpt.text[max(0, start - 30) : start].split()[-3:])
            return f"The evidence has “{before}” before “{case.text[word.start : word.end]}”."
    return ""


def _bound(text: str, start: int, keys: Iterable[str] = _LEEWAY) -> str:
    before = text[max(0, start - 20) : start].lower()
    return next((key for key in keys if re.search(rf"(?<![a-z]){either(key)}\W{{0,3}}$", before)), "")


def _frame(text: str, start: int) -> str:
    change = re.search(rf"\b({either('checking.changes')}) \W?$", text[max(0, start - 8) : start])
    return _bound(text, start, _BOUNDS) or (change[1] if change else "")


def _is_rounded(text: str, figure: Figure, grounds: Grounds) -> bool:
    """Whether it is a given figure in round numbers: "about 500" for 512, or "1.2 million" for 1,234,567."""
    written = text[figure.start : figure.end]
    if figure.value.count(".") > 1 or re.fullmatch(r"1\d{3}|20\d\d", written):
        return False
    low, high = _LEEWAY.get(_bound(text, figure.start), (1.0, 1.0))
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


def _has_form(known: frozenset[str], name: str) -> bool:
    root = name[: max(4, len(name) - 3)]
    return name in known or (len(name) > 3 and any(o.startswith(root) and abs(len(o) - len(name)) <= 3 for o in known))
