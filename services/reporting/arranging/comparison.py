"""Sets sentences that give the same kind of figure for different things side by side, with no language model.

Only wording can tell that two figures are of one kind, so the sentences must be alike in all but their subject,
their year and their figure: "Ember costs $10 a month" and "Beacon costs $45 a month".
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._reports.evidence import distinct_quotes
from citewell._text.amounts import FIGURE, read_amount
from citewell._text.markup import quote_text
from citewell._text.phrases import Phrases
from citewell._text.terms import STOP_WORDS, UNSPACED, count_words

_FEWEST_ROWS, _MOST_ROWS = 3, 20
_LONGEST_SENTENCE, _LONGEST_LABEL_WORDS = 300, 6
_YEAR = re.compile(r",? ?\b(?:[Ii]n|[Ff]or|[Dd]uring) ([12]\d{3})\b,?|在?([12]\d{3})年度?[，,]?(?!\d)")
_HEDGE = (
    r"\b(?:about|around|roughly|nearly|almost|over|under|up to|at least|at most|more than|less than) |大?约为?|超过|近"
)
_CLAUSE = re.compile(
    rf"(?P<before>[^,;，；]+?) ?(?P<hedge>{_HEDGE})?(?<![\w.,$-])(?P<figure>{FIGURE})(?P<after>[^\d,;，；]*)"
)
_UNSPACED_CLAUSE = re.compile(rf"(?P<before>[^,;，；\d]*[{UNSPACED}]?)(?P<figure>{FIGURE})(?P<after>[^\d,;，；]*)")
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_DOUBT = re.compile(
    r"\b(?:not|never|no|if|unless|would|could|may|might|will|expect\w*)\b|n['’]t|[不未没若将]|如果|预计"
)
_POINTS_BACK = re.compile(r"(?i:its?|they|their|this|that|these|those|he|she|we|our)\b|[它其该这那他她我]")
_PARTICLES = "的为是达有了 "


@dataclass(frozen=True)
class _Statement:
    quote: pb.Quote
    before: tuple[str, ...]
    year: str
    cell: str


def compared(findings: Iterable[pb.Finding], say: Phrases) -> list[pb.Draft]:
    """The largest table that the findings' sentences make. Empty if they make none."""
    alike: dict[tuple[str, ...], list[_Statement]] = defaultdict(list)
    # Figures that the sources dispute are set out elsewhere, with both sides.
    for quote in distinct_quotes(quote for f in findings if not f.contradicting for quote in f.quotes):
        if quote.kind in (pb.BLOCK_KIND_PARAGRAPH, pb.BLOCK_KIND_LIST_ITEM):
            for frame, statement in _statements(quote):
                alike[frame].append(statement)
    return max((_table(statements, frame[-1], say) for frame, statements in alike.items()), key=len, default=[])


def _statements(quote: pb.Quote) -> Iterator[tuple[tuple[str, ...], _Statement]]:
    """The sentence's first clause, if it has one figure, under what must be the same in its fellows."""
    text = quote_text(quote).rstrip(".。")
    years = [first or second for first, second in _YEAR.findall(text)]
    if len(text) > _LONGEST_SENTENCE or len(years) > 1 or _DOUBT.search(text):
        return
    text = _YEAR.sub("", text).strip()
    clause = _CLAUSE.fullmatch(text) or _UNSPACED_CLAUSE.fullmatch(text)
    if not clause or _POINTS_BACK.match(text):
        return
    figure, after = clause["figure"], clause["after"].rstrip()
    # The unit is as much of what follows as reads as one.
    ends = [token.end() for token in re.finditer(r"\S+", after)][:3]
    end = next((end for end in reversed(ends) if _has_unit(figure + after[:end])), 0)
    amount, before = read_amount(figure + after[:end]), tuple(_TOKEN.findall(clause["before"]))
    if amount and before:
        cell = f"{clause.groupdict().get('hedge') or ''}{figure}{after[:end]}"
        yield (before[-1], amount.kind, after[end:].strip()), _Statement(quote, before, "".join(years), cell)


def _has_unit(text: str) -> bool:
    amount = read_amount(text)
    return amount is not None and amount.unit.rpartition(" ")[2] not in STOP_WORDS


def _table(statements: Sequence[_Statement], rest: str, say: Phrases) -> list[pb.Draft]:
    if len(statements) < _FEWEST_ROWS or len({bool(statement.year) for statement in statements}) > 1:
        return []
    shortest, shared = min(len(statement.before) for statement in statements), 0
    while shared < shortest and len({statement.before[-shared - 1].lower() for statement in statements}) == 1:
        shared += 1
    subjects = [_joined(statement.before[:-shared]) for statement in statements]
    measure = _measure(statements[0].before[-shared:])
    by_year = len({statement.year for statement in statements}) > 1
    if not measure or not (all(map(_is_name, subjects)) or (by_year and not any(subjects))):
        return []
    rows: dict[str, _Statement] = {}
    for subject, statement in zip(subjects, statements, strict=True):
        label = say.listed([part for part in (subject, statement.year * by_year) if part])
        if rows.setdefault(label, statement).cell != statement.cell:
            return []
    if not _FEWEST_ROWS <= len(rows) <= _MOST_ROWS:
        return []
    heading = say.listed([part for part in (f"{measure} {rest}".strip(), statements[0].year * (not by_year)) if part])
    table = [_row([say("chart.name" if any(subjects) else "chart.year"), heading], pb.LAYOUT_TABLE_HEADER)]
    for label in sorted(rows) if by_year else rows:
        table.append(_row([label, rows[label].cell], pb.LAYOUT_TABLE_ROW, rows[label].quote))
    return table


def _measure(words: Sequence[str]) -> str:
    """ "has a population of" gives "Population". "rose by" and "rose to" stay whole, as they differ."""
    words = list(words)
    while words and words[0].lower() in STOP_WORDS:
        del words[0]
    while words and words[-1] in ("of", "is", "was", "are", "were", "at"):
        del words[-1]
    measure = _joined(words).strip(_PARTICLES)
    return measure[:1].upper() + measure[1:] if len(measure) > 1 else ""


def _is_name(subject: str) -> bool:
    """What is left of a sentence's opening must name a thing, and hold nothing else in which it differs."""
    words = subject.split()
    is_named = all(not word.islower() or word.startswith("`") or word in ("of", "the") for word in words)
    return bool(words) and is_named and count_words(subject) <= _LONGEST_LABEL_WORDS


def _joined(tokens: Sequence[str]) -> str:
    text = re.sub(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])", "", " ".join(tokens))
    return re.sub(r"^The |['’]s$", "", text)


def _row(cells: Sequence[str], layout: pb.Layout.ValueType, *quotes: pb.Quote) -> pb.Draft:
    return pb.Draft(text=" | ".join(cells), cells=cells, layout=layout, quotes=quotes)
