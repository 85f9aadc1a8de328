"""How a report names a source. Reports are passed on, so a document is named without its folders."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from citewell import v1 as pb

_ESCAPED_LETTERS = re.compile("(?:%[89A-F][0-9A-F])+")
_WEB = re.compile("https?://", re.IGNORECASE)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)
# In a path that is no URI, "#" may be part of a folder's name. Only these files have lines with ids.
_LINE_OF_A_FILE = re.compile(r"(.*?\.(?:jsonl|ndjson))(#.*)", re.IGNORECASE)
_BASE_OF_A_FOLDER = re.compile(r"\bdocs(?:-[a-z0-9]+){1,15}(-[0-9a-f]{12})\b")
_TAG_LENGTH = 6


def is_on_the_web(uri: str) -> bool:
    return bool(_WEB.match(uri))


def is_about_a_document(warning: pb.Warning) -> bool:
    """Whether its subject is an uploaded document, or a whole knowledge base."""
    is_left_out = warning.reason.startswith(("SOURCE_REJECTED", "DOCUMENTS_")) and not is_on_the_web(warning.subject)
    return bool(warning.subject) and (is_left_out or warning.reason.startswith("FILE_"))


def shown_address(uri: str) -> str:
    """A web address whole, and of any other the file's name. Escaped letters are spelled out."""
    if is_on_the_web(uri):
        return _ESCAPED_LETTERS.sub(lambda run: letters if (letters := unquote(run[0])).isalpha() else run[0], uri)
    path, fragment = line.groups() if (line := _LINE_OF_A_FILE.fullmatch(uri)) else (uri, "")
    if _SCHEME.match(path):
        # A query may be a signature.
        path = re.sub(r"\?[^/#=]*=[^#]*", "", path)
    return shown_base(file_name(unquote(path))) + unquote(fragment)


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def shown_base(text: str) -> str:
    """A base that `--docs` makes is named after its folder, and shown by its hash alone."""
    return _BASE_OF_A_FOLDER.sub(r"docs\1", text)


def shown_addresses(sources: Iterable[pb.Source]) -> dict[str, str]:
    """By source id. Cited documents that would have one name are told apart by the start of their ids."""
    names = {source.id: (source, shown_address(source.uri)) for source in sources}
    cited = Counter(name for source, name in names.values() if source.reference_number and not is_on_the_web(name))
    return {id_: f"{name} ({id_[:_TAG_LENGTH]})" if cited[name] > 1 else name for id_, (_, name) in names.items()}
