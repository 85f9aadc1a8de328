"""Renders the parts of a report as Markdown. Text from users, pages and models stays text."""

import re
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import quote

from citewell import v1 as pb
from citewell._text.markup import CODE_SPAN
from citewell._text.phrases import Phrases
from citewell._text.terms import UNSPACED

from .addresses import is_on_the_web, shown_address

INFERENCE_MARK = "†"

_SPECIAL = re.compile(r"[\\`*\[\]<|]|~(?=~)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|#(?=#*$)")
_BLOCK_OPENER = re.compile(r"^(\d{1,9})(?=[.)](?:\s|$))|^(?=[#>+=~-])")
_ENDS_UNSPACED = re.compile(f"[{UNSPACED}。！？：；”）]$")
_PARTIAL = {
    pb.EXTENT_SNIPPET: "reference.excerpt",
    pb.EXTENT_ABSTRACT: "reference.abstract",
    pb.EXTENT_PROVIDER_TEXT: "reference.provider_text",
}
_DOUBTS = {
    pb.VERDICT_PARTIAL: "refine.unsupported",
    pb.VERDICT_UNSUPPORTED: "refine.unsupported",
    pb.VERDICT_UNVERIFIABLE: "refine.unchecked",
    pb.VERDICT_CONTRADICTED: "refine.contradicted",
}
_ROWS = (pb.LAYOUT_TABLE_HEADER, pb.LAYOUT_TABLE_ROW)


def escape(text: str) -> str:
    """One line that renders as itself. Code in backticks stays code."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    parts, position = [], 0
    for span in CODE_SPAN.finditer(text):
        # Three backticks at the start of a line could open a fence.
        if len(span[1]) < 3:
            parts += [_SPECIAL.sub(r"\\\g<0>", text[position : span.start()]), span[0]]
            position = span.end()
    parts.append(_SPECIAL.sub(r"\\\g<0>", text[position:]))
    return _BLOCK_OPENER.sub(r"\g<0>\\", "".join(parts), count=1)


def heading(level: int, text: str) -> str:
    return f"{'#' * level} {escape(text)}"


def marks(cited: Iterable[tuple[int, int]], phrases: Phrases) -> str:
    """For (reference number, page or 0) pairs: "[1][2]", or "[1] (p. 5) [2]"."""
    parts = []
    for number, places in groupby(sorted(set(cited)), key=lambda place: place[0]):
        pages = phrases.listed([str(page) for _, page in places if page])
        parts.append(f"[{number}] ({phrases('reference.page', pages=pages)}) " if pages else f"[{number}]")
    return "".join(parts).rstrip()


def separator(previous: pb.Sentence | None, sentence: pb.Sentence, *, in_list: bool) -> str:
    """What stands between two sentences, or between a heading and the first."""
    if previous is None:
        return "\n\n"
    if sentence.layout == pb.LAYOUT_INLINE:
        if previous.layout == pb.LAYOUT_RUN_IN_HEADING:
            return " — "
        return "" if _ENDS_UNSPACED.search(previous.text) and not previous.citation_ids else " "
    same_list = sentence.layout == pb.LAYOUT_LIST_ITEM and in_list
    same_table = sentence.layout == pb.LAYOUT_TABLE_ROW and previous.layout in _ROWS
    return "\n" if same_list or same_table else "\n\n"


def sentence_text(sentence: pb.Sentence, cited: str, phrases: Phrases, *, nested: bool = False) -> str:
    """A sentence with its marks, which are `cited`. It is `nested` if its section is part of another."""
    if sentence.layout == pb.LAYOUT_CODE:
        lead_in = phrases("reference.example", marks=cited) if cited else doubt(sentence, phrases)
        return (f"{lead_in}\n\n" if lead_in else "") + _code_block(sentence.text, sentence.code_language)
    cited += doubt(sentence, phrases)
    if sentence.kind == pb.SENTENCE_KIND_INFERENCE:
        cited += INFERENCE_MARK
    if sentence.layout in _ROWS:
        return _table_row(sentence, cited)
    if sentence.layout == pb.LAYOUT_SUBHEADING:
        return heading(3 + nested, sentence.text)
    if sentence.layout == pb.LAYOUT_RUN_IN_HEADING:
        return f"**{escape(sentence.text)}**"
    gap = "" if not cited or _ENDS_UNSPACED.search(sentence.text) else " "
    bullet = "" if sentence.layout != pb.LAYOUT_LIST_ITEM else f"{sentence.step}. " if sentence.step else "- "
    return f"{bullet}{escape(sentence.text)}{gap}{cited}"


def doubt(sentence: pb.Sentence, phrases: Phrases) -> str:
    """The mark on a caller's own words that the sources do not bear out. Empty for any other sentence."""
    return phrases(_DOUBTS[sentence.check.verdict]) if sentence.check.verdict in _DOUBTS else ""


def standing(source: pb.Source, phrases: Phrases) -> str:
    """Its tier, its date, and whether only part of it was read."""
    dated = source.HasField("publish_time")
    facts = [
        phrases("reference.tier", tier=source.tier),
        source.publish_time.ToDatetime().date().isoformat() if dated else phrases("reference.undated"),
    ]
    if source.extent in _PARTIAL:
        facts.append(phrases(_PARTIAL[source.extent]))
    return phrases.listed(facts)


def reference(source: pb.Source, phrases: Phrases, address: str = "") -> str:
    entry = f"[{source.reference_number}] {escape(source.title)} ({standing(source, phrases)})"
    return f"{entry} {_address(address or shown_address(source.uri))}".rstrip()


def _address(shown: str) -> str:
    if not is_on_the_web(shown):
        return escape(shown)
    return "<" + "".join(c if c.isprintable() and c not in ' <>`"\\[]' else quote(c) for c in shown) + ">"


def _code_block(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language if re.fullmatch(r'[A-Za-z0-9+#.-]{1,30}', language) else ''}\n{code}\n{fence}"


def _table_row(sentence: pb.Sentence, cited: str) -> str:
    # A table is split at its bars before code is looked for, so bars in code are escaped too.
    cells = [re.sub(r"(?<!\\)\|", r"\\|", escape(cell)) for cell in sentence.cells]
    row = "| " + f"{' | '.join(cells)} {cited}".rstrip() + " |"
    return row if sentence.layout == pb.LAYOUT_TABLE_ROW else f"{row}\n|{' --- |' * len(cells)}"
