"""A quote as a sentence of a report."""

from citewell import v1 as pb
from citewell._text.markup import quote_text, table_cells

from .checked import Checked

_VERBATIM = pb.Check(verdict=pb.VERDICT_SUPPORTED, method=pb.CHECK_METHOD_VERBATIM, support=1)


def quoted(quote: pb.Quote) -> Checked:
    """It goes on in the paragraph before, unless it is code."""
    draft = pb.Draft(text=quote_text(quote), layout=pb.LAYOUT_INLINE, quotes=[quote])
    if quote.kind == pb.BLOCK_KIND_CODE:
        draft.layout, draft.code_language = pb.LAYOUT_CODE, quote.code_language
    elif quote.kind == pb.BLOCK_KIND_TABLE:
        draft.text = " | ".join(table_cells(quote.text, quote.markup))
    return Checked(draft, _VERBATIM)
