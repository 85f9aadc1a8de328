"""Turns a table's columns into the fields to research. With no model, only columns that the question lists are seen."""

import re
from dataclasses import replace

from citewell import v1 as pb
from citewell._reports.output_schema import SUBJECT, Node
from citewell._reports.table import LONGEST_NAME, MOST_COLUMNS
from citewell._text.lexicons import either, pattern, words
from citewell._text.measures import read_label
from citewell._text.sentences import split_sentences
from citewell.errors import one_line

from .fields import Fields, label_of

_NODES = {
    pb.COLUMN_TYPE_TEXT: Node("string"),
    pb.COLUMN_TYPE_NUMBER: Node("number"),
    pb.COLUMN_TYPE_INTEGER: Node("integer"),
    pb.COLUMN_TYPE_BOOLEAN: Node("boolean"),
    pb.COLUMN_TYPE_DATE: Node("string", format="date"),
    pb.COLUMN_TYPE_YEAR: Node("integer"),
}


def field_of(column: pb.Column, fields: Fields, *, per_document: bool) -> pb.Field:
    """A column with no type gets the one that its unit or its name implies."""
    is_question = column.name.endswith(("?", "？"))
    measure = read_label(column.name).measure
    label = column.name if " " in column.name else label_of(column.name, Node(""))
    if not column.type and (column.unit or measure.unit or measure.power):
        column.type = pb.COLUMN_TYPE_NUMBER
    elif not column.type and pattern("columns.year").search(label):
        column.type = pb.COLUMN_TYPE_YEAR
    kind = _NODES.get(column.type, Node(""))
    node = replace(kind, title=column.name, description=column.question or column.name * is_question)
    key = f"(in {column.unit})" if column.unit else column.name
    field = fields.leaf(node, key, label, "" if per_document else SUBJECT)
    if column.type == pb.COLUMN_TYPE_YEAR:
        field.wanted.type = pb.VALUE_TYPE_YEAR
    return field


def columns_in(question: str, *, has_rows: bool) -> list[pb.Column]:
    """What the question lists, as in "…: founded, staff and city". Else each question in it, if the rows are known."""
    sentences = split_sentences(question)
    tails = (
        sentence[found.end() :] for sentence in sentences for found in pattern("columns.lead_in").finditer(sentence)
    )
    lists = [re.split(either("columns.separator"), tail.rstrip(".?。？")) for tail in tails]
    # Of lead-ins to the same list, the last leaves the fewest other words in its first item.
    names = max((items for items in reversed(lists) if len(items) > 1), key=len, default=[])
    names = [pattern("columns.article").sub("", name.strip()) for name in names]
    if names := [name for name in names if name and name.lower() not in words("fields.name")]:
        return [pb.Column(name=one_line(name, LONGEST_NAME)) for name in dict.fromkeys(names[:MOST_COLUMNS])]
    asked = [sentence for sentence in sentences if sentence.endswith(("?", "？"))] or [question]
    return [pb.Column(name=one_line(text, LONGEST_NAME)) for text in asked[: MOST_COLUMNS * has_rows]]
