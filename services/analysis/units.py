"""Cuts a passage into the units that can be quoted: sentences, code blocks and tables."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from citewell import v1 as pb
from citewell.text.markup import plain_text, quote_text
from citewell.text.sentences import sentence_spans
from citewell.text.terms import terms

_SECTION_NUMBER = re.compile(r"^(?:(?:Chapter|Appendix|Part) )?(?:\d+|[A-Z])(?:\.\d+)*\.\s+|^\d+(?:\.\d+)+\s+")
_WHOLE_BLOCKS = (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_TABLE)


@dataclass(frozen=True, eq=False)
class Unit:
    quote: pb.Quote
    # As a report shows it.
    text: str
    # Which of the passage's blocks it is in.
    block: int
    table_header: pb.Quote | None = None

    @property
    def is_prose(self) -> bool:
        return self.quote.kind not in _WHOLE_BLOCKS

    @cached_property
    def terms(self) -> list[str]:
        return terms(self.text, characters=True)


class Reading:
    """A passage with its source, ready to be quoted."""

    def __init__(self, passage: pb.Passage, source: pb.Source, rank: int) -> None:
        self.passage, self.source, self.rank = passage, source, rank
        self.headings = [_SECTION_NUMBER.sub("", heading) for heading in passage.headings]
        self.title = _SECTION_NUMBER.sub("", source.title)
        self.term = self._in_context(passage.term, pb.BLOCK_KIND_TERM) if passage.term.text else None
        self.units = [unit for index, block in enumerate(passage.blocks) for unit in self._units(index, block)]

    @cached_property
    def topic(self) -> str:
        return plain_text(self.term.text, self.source.markup) if self.term else [self.title, *self.headings][-1]

    @cached_property
    def address_terms(self) -> set[str]:
        """The words of the source's URI, where "python3.11" also gives "python"."""
        address = unquote(self.source.uri.partition("://")[2].partition("#")[0])
        return {*terms(address), *terms(re.sub(r"\d+", " ", address))}

    def _units(self, index: int, block: pb.Block) -> list[Unit]:
        if block.kind == pb.BLOCK_KIND_TERM:
            return []
        text = self.passage.text[block.start - self.passage.start : block.end - self.passage.start]
        header = self._in_context(block.table_header, block.kind) if block.table_header.text else None
        units = []
        for start, end in [(0, len(text))] if block.kind in _WHOLE_BLOCKS else sentence_spans(text):
            cut = pb.Quote(text=text[start:end], start=block.start + start, end=block.start + end, page=block.page)
            cut.code_language = block.code_language
            quote = self._in_context(cut, block.kind or pb.BLOCK_KIND_PARAGRAPH)
            if shown := quote_text(quote):
                units.append(Unit(quote, shown, index, header))
        return units

    def _in_context(self, cut: pb.Quote, kind: pb.BlockKind.ValueType) -> pb.Quote:
        return pb.Quote(
            source_id=self.source.id,
            text=cut.text,
            start=cut.start,
            end=cut.end,
            page=cut.page,
            kind=kind,
            code_language=cut.code_language,
            context=dict.fromkeys(filter(None, (self.title, *self.headings))),
            anchor=self.passage.anchor,
            markup=self.source.markup,
        )
