"""Source code and notebooks."""

import json

from citewell._text.decoding import normalize
from citewell._text.file_errors import damaged

from ..documents import Document
from .markdown import read_markdown
from .writer import Writer


def read_code(text: str, language: str) -> Document:
    writer = Writer()
    writer.code(text, language)
    return writer.document()


def read_notebook(text: str) -> Document:
    """Its cells, and those of their outputs that are text."""
    parts = []
    try:
        notebook = json.loads(text)
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
        for cell in notebook["cells"]:
            source = "".join(cell["source"])
            parts.append(source if cell["cell_type"] == "markdown" else read_code(source, language).text)
            for output in cell.get("outputs", []):
                shown = output.get("text") or output.get("data", {}).get("text/plain", "")
                parts.append(read_code("".join(shown), "").text)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged("it is no notebook of format 4") from None
    return read_markdown(normalize("\n\n".join(filter(None, parts))))
