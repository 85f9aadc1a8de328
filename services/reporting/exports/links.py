"""Addresses that lead to a source, and to the very words of a quote."""

import re
from urllib.parse import quote

from citewell import v1 as pb
from citewell._text.markup import plain_text, table_cells

_OPENABLE = re.compile(r"https?://[^/\\\s]", re.IGNORECASE)
_URL_CHARACTERS = "%/:?#@!$&'()*+,;=~[]"
_WORDS_AT_EACH_END = 5


def source_link(source: pb.Source) -> str:
    """Empty unless it is on the web: a link to a local file would tell its folders, and open for nobody else."""
    return quote(source.uri, safe=_URL_CHARACTERS) if _OPENABLE.match(source.uri) else ""


def quote_link(citation: pb.Citation, source: pb.Source) -> str:
    """To its page in a PDF, or else to its words, with its section for browsers that cannot find them."""
    if not (link := source_link(source)):
        return ""
    address, _, fragment = link.partition("#")
    if citation.page:
        return f"{address}#page={citation.page}"
    fragment = quote(citation.anchor, safe="%/:@") or fragment.partition(":~:")[0]
    if ends := _ends(citation.quote, source.markup):
        fragment += ":~:text=" + ",".join(quote(end, safe="").replace("-", "%2D") for end in ends)
    return f"{address}#{fragment}" if fragment else address


def _ends(text: str, markup: pb.Markup.ValueType) -> list[str]:
    """The first words and the last. A browser matches whole words, and each end within one block of the page."""
    rows = text.strip().splitlines()
    if rows and rows[0].startswith("|"):
        rows = [cell for row in rows for cell in table_cells(row, markup)]
    blocks = [words for row in rows if (words := plain_text(row, markup).replace("`", "").split())]
    if not blocks:
        return []
    if len(blocks) == 1 and len(blocks[0]) <= 2 * _WORDS_AT_EACH_END:
        # Chinese has no spaces, but its clauses end where words do.
        clauses = re.findall(r"[^，。；：！？]+[，。；：！？]*", " ".join(blocks[0]))
        return [clauses[0].strip(), clauses[-1].strip()] if len(clauses) > 2 else [" ".join(blocks[0])]
    return [" ".join(blocks[0][:_WORDS_AT_EACH_END]), " ".join(blocks[-1][-_WORDS_AT_EACH_END:])]
