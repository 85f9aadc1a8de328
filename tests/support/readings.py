"""Reads a file in this process, and checks what must hold for every document."""

import pytest

from citewell._text.file_errors import UnreadableFile
from citewell.services.search.readers.dispatch import read_file


def read(name, content, **options):
    (document,) = read_file(name, content.encode() if isinstance(content, str) else content, **options).documents
    check_offsets(document)
    return document


def refusal(name, content, **options):
    with pytest.raises(UnreadableFile) as caught:
        read(name, content, **options)
    return caught.value.reason


def blocks(document, *kinds):
    found = [block for passage in document.passages for block in passage.blocks]
    return [document.text[block.start : block.end] for block in found if not kinds or block.kind in kinds]


def check_offsets(document):
    reached = 0
    for passage in document.passages:
        assert passage.text == document.text[passage.start : passage.end]
        assert passage.start >= reached and passage.blocks
        reached = passage.start
        for block in passage.blocks:
            assert reached <= block.start < block.end <= passage.end
            assert block.table_header.text == document.text[block.table_header.start : block.table_header.end]
            reached = block.end
        assert passage.term.text == document.text[passage.term.start : passage.term.end]
