"""Reads the citation marks in a writer's prose."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from citewell import v1 as pb
from citewell._text.markup import CODE_SPAN, plain_text
from citewell._text.sentences import sentence_spans

# Models vary the form: [2], [2, 5], [2-4], [^2], [E2], 【2】, [infer 2, 5; = 120 - 80].
_MARK = re.compile(
    r" ?[\[【](?:(?P<infer>infer\w{0,5}:? ?)|(?P<count>count:? ?))?"
    r"(?P<numbers>(?:(?:\^|[A-Za-z]{1,8}[ -]?)?\d{1,6}(?!\d)(?: ?[,，、;–-] ?| and )?){1,100}?)"
    r"(?: ?[;；]? ?=(?P<formulas>[^\[\]【】]{1,250}))?[\]】](?!\()",
    re.IGNORECASE,
)
_LINK_TARGET = re.compile(r"\[([^\[\]]{0,300})\]\(([^()\s]{1,600})\)")
_SUGGESTION = re.compile(r"\{suggest(?:ed)?: ?([^{}\n]{1,200})\}", re.IGNORECASE)
_LONGEST_RANGE, _LONGEST_COUNTED_RANGE = 10, 1000


@dataclass
class Marked:
    text: str
    numbers: list[int] = field(default_factory=list)
    inference: bool = False
    formulas: list[str] = field(default_factory=list)
    counted: list[int] = field(default_factory=list)

    def take(self, mark: re.Match[str]) -> None:
        longest = _LONGEST_COUNTED_RANGE if mark["count"] else _LONGEST_RANGE
        for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", mark["numbers"]):
            numbers = range(int(first), min(max(int(first), int(last or 0)), int(first) + longest) + 1)
            self.numbers += numbers
            self.counted += numbers if mark["count"] else ()
        self.inference = self.inference or bool(mark["infer"] or mark["count"])
        self.formulas += filter(None, (part.strip(" =") for part in (mark["formulas"] or "").split(";")))


def marked_sentences(paragraph: str) -> list[Marked]:
    text, marks = _without_marks(paragraph)
    spans = sentence_spans(text)
    sentences = [Marked(_plain(text[start:end])) for start, end in spans]
    for position, mark in marks if spans else ():
        sentences[max(0, sum(start < position for start, _ in spans) - 1)].take(mark)
    # A writer often cites once for a run of sentences. The check decides whether that holds.
    for order in (sentences[::-1], sentences):
        for lender, sentence in pairwise(order):
            sentence.numbers = sentence.numbers or list(lender.numbers)
    return [sentence for sentence in sentences if any(character.isalnum() for character in sentence.text)]


def marked_line(line: str) -> Marked:
    """A heading or a table's row: one unit, however many sentences it has."""
    text, marks = _without_marks(line)
    whole = Marked(_plain(text))
    for _, mark in marks:
        whole.take(mark)
    return whole


def with_suggestions(text: str, mark: str) -> tuple[str, list[str]]:
    """The text with `mark` after each value that is suggested, or after the code that holds it; and the values."""

    def shown(found: re.Match[str]) -> str:
        bare = _SUGGESTION.sub(r"\1", found[0])
        return bare + mark * (bare != found[0])

    values = [value.strip("` ") for value in _SUGGESTION.findall(text)]
    return re.sub(rf"`[^`]{{1,300}}`|{_SUGGESTION.pattern}", shown, text, flags=re.IGNORECASE), values


def _without_marks(prose: str) -> tuple[str, list[tuple[int, re.Match[str]]]]:
    """The prose, and each mark with the place in it where the mark stood."""
    # `items[0]` is code, but `[2]` alone in backticks is a mark written as the prompt shows it.
    prose = re.sub(r"`(\[(?:infer |count )?\d[^`\[\]]{0,100}\])`(?=[.。]?(?:\s|$)(?![a-z]))", r"\1", prose)
    masked = CODE_SPAN.sub(lambda span: "x" * len(span[0]), prose)
    pieces, marks, position, length = [], [], 0, 0
    for mark in _MARK.finditer(masked):
        pieces.append(prose[position : mark.start()])
        length += len(pieces[-1])
        marks.append((length, mark))
        position = mark.end()
    return "".join([*pieces, prose[position:]]), marks


def _plain(text: str) -> str:
    # A link's target stays in view, so that the check sees it.
    return plain_text(_LINK_TARGET.sub(r"\1 (\2)", text), pb.MARKUP_MARKDOWN)
