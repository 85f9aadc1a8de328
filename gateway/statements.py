"""How the evidence for a statement is searched for and offered, by Verify and by refinements alike."""

import re
from collections.abc import Iterable, Mapping

from citewell import v1 as pb
from citewell._text.grounding import find_names

STATEMENTS_PER_SEARCH = 10
PASSAGES_PER_STATEMENT = 5
_PAGES_PER_STATEMENT = 3
_REFERS_BACK = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b")


def pages_for(statements: int) -> int:
    return 2 + _PAGES_PER_STATEMENT * statements


def query_for(statement: pb.Statement) -> str:
    """A sentence about "it" is searched for with the names before it."""
    names = find_names(f"x {statement.preceding_text}")[:4] if _REFERS_BACK.match(statement.text) else []
    return " ".join([*names, *statement.text.split()])


def block_quotes(passage: pb.Passage, source: pb.Source) -> list[pb.Quote]:
    context = list(dict.fromkeys(filter(None, (source.title, *passage.headings, passage.term.text))))
    return [
        pb.Quote(
            source_id=source.id,
            text=passage.text[block.start - passage.start : block.end - passage.start],
            start=block.start,
            end=block.end,
            page=block.page,
            kind=block.kind,
            code_language=block.code_language,
            context=[*context, block.table_header.text] if block.table_header.text else context,
            anchor=passage.anchor,
            markup=source.markup,
        )
        for block in passage.blocks
    ]


class Evidence:
    """Gives a request's statements their passages. One that several share is sent once."""

    def __init__(self, request: pb.VerifyStatementsRequest) -> None:
        self._quotes = request.evidence
        self._indexes: dict[str, range] = {}

    def offer(self, statement: pb.Statement, passages: Iterable[pb.Passage], admitted: Mapping[str, pb.Source]) -> None:
        """The first few of the passages whose sources are admitted."""
        for passage in [passage for passage in passages if passage.source_id in admitted][:PASSAGES_PER_STATEMENT]:
            if passage.id not in self._indexes:
                start = len(self._quotes)
                self._quotes.extend(block_quotes(passage, admitted[passage.source_id]))
                self._indexes[passage.id] = range(start, len(self._quotes))
            statement.evidence_indexes.extend(self._indexes[passage.id])
