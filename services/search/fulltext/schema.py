"""What an index holds of a passage."""

import re
from collections.abc import Iterable
from functools import lru_cache

import tantivy

from citewell import v1 as pb
from citewell._text.status import OPENING
from citewell._text.terms import terms

from ..store.contents import StoredPassage

# Part of each index's folder name. Raise it when this file or `terms` changes, and the indexes are built anew.
VERSION = 5

# BM25 favours short texts. Without a floor, a one-line passage would win on its title alone.
_SHORTEST = 30
_PADDING = "_"
# Before a year of the title or the path, which says more than one in the opening text.
TITLE_MARK = "^"
_SUFFIX = re.compile(r"\.\w{1,8}$")

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("opening", tokenizer_name="whitespace", index_option="basic")
    .add_integer_field("number", indexed=True, fast=True)
    .add_integer_field("source", indexed=True, fast=True)
    .add_text_field("position", stored=True, tokenizer_name="raw", index_option="basic")
    .build()
)


def indexed_terms(stored: StoredPassage) -> list[str]:
    """Fields are weighted by repeating their terms in one field, which is BM25F: a word saturates across them all."""
    passage = stored.passage
    found = terms(passage.text, characters=True)
    found += _label_terms(passage.term.text[:200].partition("(")[0]) * 2
    # A document's opening is about its title more than the rest of it is.
    found += _document_terms(stored.title, stored.path) * (4 if stored.number == stored.source_key else 2)
    headings = [heading for heading in passage.headings if heading != stored.title]
    found += _label_terms(" ".join(headings))
    found += _label_terms(headings[-1]) if headings else ()
    return found + [_PADDING] * (_SHORTEST - len(found))


@lru_cache(maxsize=256)
def _label_terms(label: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms(label, characters=True)))


def _document_terms(title: str, path: str) -> tuple[str, ...]:
    """A passage of library/asyncio-task.html is about asyncio without saying so."""
    is_file_name = path.rpartition("/")[2] == title
    return _label_terms(f"{'' if is_file_name else title} {_SUFFIX.sub('', path)}")


def years_in(text: str) -> list[str]:
    """Also those inside a word, as in "FY2022" and "report_2022Q4"."""
    return re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", text)


def _opening_terms(stored: StoredPassage) -> set[str]:
    """What tells which document this is."""
    passage = stored.passage
    # The first rows of a table say no more about it than the last.
    is_table = all(block.kind == pb.BLOCK_KIND_TABLE for block in passage.blocks)
    text = " ".join([*passage.headings, "" if is_table else passage.text[: OPENING - passage.start]])
    years = (TITLE_MARK + year for year in years_in(f"{stored.title} {stored.path}"))
    return {*terms(text), *years_in(text), *_document_terms(stored.title, stored.path), *years}


def add_passages(writer: tantivy.IndexWriter, passages: Iterable[StoredPassage]) -> None:
    for stored in passages:
        document = tantivy.Document()
        document.add_text("terms", " ".join(indexed_terms(stored)))
        if stored.passage.start < OPENING:
            document.add_text("opening", " ".join(_opening_terms(stored)))
        document.add_integer("number", stored.number)
        document.add_integer("source", stored.source_key)
        writer.add_document(document)


def has_term(term: str) -> tantivy.Query:
    return tantivy.Query.term_query(SCHEMA, "terms", term, index_option="freq")
